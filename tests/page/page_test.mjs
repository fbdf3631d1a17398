// Drives pages of real profiles in headless Chromium. The truth is what `sonde sql` says of the same profile.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { nameMatcher } from "../../src/report/page/script/controls.js";
import { handyName, shortName } from "../../src/report/page/script/format.js";
import { launchBrowser, openTab } from "./browser.mjs";

const build = process.env.SONDE_BUILD;
const folder = mkdtempSync(`${tmpdir()}/sonde-test-`);
const HOSTILE = `</script><img src=x onerror=alert(1)>"q" 'r';\n\x1b[2J`;
const ROW_PIXELS = 20;
let browser;
let tab;

function run(program, ...words) {
    const env = { ...process.env, PATH: `${build}:${build}/tests/programs:${process.env.PATH}` };
    return execFileSync(program, words, { cwd: folder, env, stdio: "pipe" }).toString();
}

function ask(name, sql) {
    return Object.values(JSON.parse(run("sonde", "sql", `${name}.sonde`, "--json", sql))[0])[0];
}

function edit(from, to, sql) {
    copyFileSync(`${folder}/${from}.sonde`, `${folder}/${to}.sonde`);
    run("sqlite3", `${to}.sonde`, sql);
}

const grouped = (count) => count.toLocaleString("en");

function makeHostile(from, to, ...ownColumns) {
    const text = `'${HOSTILE.replaceAll("'", "''")}' || CAST(x'ff' AS TEXT)`;
    const append = (...columns) => columns.map((column) => `${column} = ${text} || ${column}`).join(", ");
    const updates = {
        functions: append("function", "module"),
        threads: append("name"),
        _objects: append("name"),
        findings: append("function", "object", "explanation", "kind"),
        experiments: append("focus", "object", "verdict"),
        run: `${append("value")} WHERE key IN ('command', 'program')`,
        ...Object.fromEntries(ownColumns.map(([table, column]) => [table, append(column)])),
    };
    edit(
        from,
        to,
        Object.entries(updates)
            .map(([table, set]) => `UPDATE ${table} SET ${set};`)
            .join(""),
    );
}

before(async () => {
    run("sonde", "diagnose", "-o", "lock.sonde", "--budget", "30%", "--", "waits", "lock", "1000");
    run("sonde", "count", "-o", "old.sonde", "--", "pricing-old");
    run("sonde", "count", "-o", "new.sonde", "--", "pricing-new");
    run("sonde", "probe", "-o", "probe.sonde", "--time", "--budget", "none", "-f", "refund", "--", "pricing-old");
    copyFileSync(fileURLToPath(new URL("../profiles/format-1.sonde", import.meta.url)), `${folder}/oldest.sonde`);
    // One thread runs for a second, and is sampled only in the second half.
    edit(
        "oldest",
        "paused",
        `DELETE FROM _samples; INSERT INTO _samples (time_ns, context, state, weight_ns, offset)
         SELECT value * 1000000, 1, 0, 1000000, 0 FROM generate_series(501, 1000)`,
    );
    // Phase 1 keeps a CPU busy for two seconds, and in the second of them phase 2 adds another.
    edit(
        "lock",
        "phased",
        `UPDATE run SET value = 'watch' WHERE key = 'mode'; DELETE FROM experiments;
         UPDATE _samples SET phase = 1 + (rowid % 3 = 0) WHERE state = 0;
         INSERT INTO phases VALUES (1, 0.67, 20, 'one', 2e9, 1, 9, NULL), (2, 0.33, 10, 'two', 1e9, 1, 9, NULL);
         INSERT INTO intervals VALUES (1, 0, 1e9, 1, 1e9, 1), (2, 1e9, 2e9, 1, 1e9, 0), (3, 1e9, 2e9, 2, 1e9, 1)`,
    );
    makeHostile("phased", "hostile-phases", ["phases", "label"]);
    makeHostile("lock", "hostile");
    makeHostile("old", "hostile-counts");
    run("sonde", "flow", "-o", "flow.sonde", "--", "grains-O2");
    makeHostile("flow", "hostile-flow", ["_names", "name"], ["_tasks", "calls"]);
    for (const name of [
        "lock",
        "old",
        "probe",
        "oldest",
        "paused",
        "phased",
        "hostile-phases",
        "hostile",
        "hostile-counts",
        "flow",
        "hostile-flow",
    ])
        run("sonde", "html", `${name}.sonde`);
    run("sonde", "diff", "old.sonde", "new.sonde", "--html", "diff.html");
    run("sonde", "diff", "old.sonde", "hostile-counts.sonde", "--html", "hostile-diff.html");
    browser = await launchBrowser();
    tab = await openTab(browser);
});

after(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
});

/** Each test also holds that the page made no request and logged nothing. */
function pageTest(claim, name, route, check, options) {
    test(claim, async () => {
        await tab.show(`${folder}/${name}.html`, route, options);
        await check(tab.page);
        assert.deepEqual(tab.faults, []);
    });
}

const textOf = (page, selector) => page.locator(selector).first().textContent();
const details = (page) => textOf(page, ".details");

async function visitTabs(page, check) {
    const titles = await page.locator("nav a").allTextContents();
    for (const title of titles) {
        await page.locator("nav a", { hasText: title }).dispatchEvent("click");
        assert.equal(await textOf(page, "nav [aria-current]"), title);
        await check(title);
    }
    return titles.join(", ");
}

const TABS = {
    lock: "Findings, Flame graph, Timeline, Functions, Source, Search history, Cost",
    flow: "Loops, Summary, Functions",
    phased: "Phases, Summary, Flame graph, Functions, Source, Cost",
    probe: "Summary, Functions, Cost",
    oldest: "Findings, Flame graph, Timeline, Functions, Source, Search history, Cost",
    diff: "Changes, Flame graph",
};
for (const [name, expected] of Object.entries(TABS)) {
    const fits = (page) => async (title) => {
        const overflow = await page.evaluate(() =>
            [document.documentElement, document.querySelector("main")].map((box) => box.scrollWidth - box.clientWidth),
        );
        assert.deepEqual(overflow, [0, 0], title);
    };
    const narrow = { width: 360 };
    pageTest(
        `each view of ${name} fits a narrow window`,
        name,
        "",
        async (page) => assert.equal(await visitTabs(page, fits(page)), expected),
        narrow,
    );
}

for (const name of ["hostile", "hostile-counts", "hostile-flow", "hostile-phases", "hostile-diff"]) {
    pageTest(`names stay text in ${name}`, name, "function=1&thread=each&experiments=all", async (page) => {
        assert.match(await page.title(), /^<\/script><img src=x/);
        assert.match(await textOf(page, "main"), /<\/script><img src=x onerror=alert\(1\)>"q" 'r';/);
        await visitTabs(page, async (title) => assert.equal(await page.locator("img").count(), 0, title));
    });
}

pageTest("it opens on the findings, which lead to the flame graph", "lock", "", async (page) => {
    assert.equal(await page.locator(".finding").count(), ask("lock", "SELECT count(*) FROM findings"));
    const lock = page.locator(".finding", { hasText: "Lockbook_mutex" });
    assert.match(await lock.textContent(), /waiting: match_order/);
    await lock.getByText("In the flame graph").click();
    assert.equal(await page.getByLabel("Search").inputValue(), "match_order");
    assert.match(await textOf(page, ".status"), /The matches hold [1-9]/);
});

const instructionsOf = (name, column) => ask("old", `SELECT ${column} FROM functions WHERE function = '${name}'`);

async function pressUntil(page, key, name) {
    for (let step = 0; (await textOf(page, ".details .code")) !== name; step++) {
        assert.ok(step < 20, `${key} never reaches ${name}`);
        await page.keyboard.press(key);
    }
}

pageTest("the keys move and zoom, and a link or Back restores the view", "old", "view=flame", async (page) => {
    assert.ok((await details(page)).includes(grouped(ask("old", "SELECT sum(self_instructions) FROM functions"))));
    await page.locator(".flame").focus();
    await pressUntil(page, "ArrowDown", "price");
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Enter");
    await page.reload();
    assert.match(await textOf(page, ".status"), /Zoomed to refund/);
    assert.ok(
        (await details(page)).includes(`${grouped(instructionsOf("refund", "total_instructions"))} instructions`),
    );
    await page.locator(".flame").press("Escape");
    assert.equal(await page.locator(".chip").count(), 0);
    await page.goBack();
    assert.match(await textOf(page, ".status"), /Zoomed to refund/);
});

pageTest("upside down it starts from own weights, and a click zooms", "old", "view=flame", async (page) => {
    await page.getByText("Bottom up").click();
    const canvas = page.locator(".flame canvas");
    await canvas.click({ position: { x: (await canvas.boundingBox()).width * 0.9, y: 1.5 * ROW_PIXELS } });
    assert.match(
        await details(page),
        new RegExp(`^checksum20%, ${grouped(instructionsOf("checksum", "self_instructions"))} `),
    );
    await canvas.hover({ position: { x: 10, y: 2.5 * ROW_PIXELS } });
    assert.match(await details(page), /^(price|refund)(10|9\.9)%/);
});

/** Through a copy, since Chromium remarks on reading a canvas twice. */
function colourAt(page, share, row) {
    const read = (canvas, [across, y]) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(canvas.width * across), -y);
        return [...copy.getImageData(0, 0, 1, 1).data];
    };
    return page.locator(".flame canvas").evaluate(read, [share, row * ROW_PIXELS + 2]);
}

pageTest("a search marks frames and adds them up", "old", "view=flame&invert=1", async (page) => {
    const plain = await colourAt(page, 0.9, 1);
    await page.keyboard.press("/");
    await page.keyboard.type("CHECK*m");
    assert.match(await textOf(page, ".status"), /The matches hold 20%/);
    const [red, green, blue] = await colourAt(page, 0.9, 1);
    assert.ok(blue > green && red > green && plain[2] < plain[1]);
});

/** The weight of the whole graph, to the two digits that it is shown with. */
async function assertShownNs(page, expectedNs) {
    const [, number, unit] = (await details(page)).match(/100%, ([\d.]+) (ms|s)/);
    const shownNs = number * (unit === "s" ? 1e9 : 1e6);
    assert.ok(Math.abs(shownNs - expectedNs) <= 0.06 * expectedNs, `${shownNs} is not ${expectedNs}`);
}

pageTest("running, waiting and one thread each have their own weight", "lock", "view=flame", async (page) => {
    await assertShownNs(page, ask("lock", "SELECT sum(self_ns) FROM functions"));
    await page.getByText("Waiting", { exact: true }).click();
    await assertShownNs(page, ask("lock", "SELECT sum(wait_ns) FROM functions"));
    const thread = ask("lock", "SELECT max(thread) FROM threads");
    await page.getByLabel("Threads").selectOption({ label: `waits (${thread})` });
    await assertShownNs(page, ask("lock", `SELECT sum(wait_ns) FROM contexts WHERE thread = ${thread}`));
    await page.getByLabel("Threads").selectOption("each");
    await page.locator(".flame").press("ArrowDown");
    assert.match(await details(page), /^waits \(\d+\)/);
});

pageTest("a range is picked by dragging or by typing", "paused", "view=timeline&state=all", async (page) => {
    const { x, y, width } = await page.locator(".track").boundingBox();
    await page.mouse.move(x + width * 0.25, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + width * 0.75, y + 5);
    await page.mouse.up();
    const [from, to] = [
        await page.getByLabel("From").inputValue(),
        await page.getByLabel("to", { exact: true }).inputValue(),
    ];
    assert.ok(Math.abs(to / from - 3) < 0.05);
    await assertShownNs(page, (to - 0.5) * 1e9);
    await page.getByLabel("From").fill("0.6");
    await page.keyboard.press("Enter");
    await assertShownNs(page, (to - 0.6) * 1e9);
});

pageTest("a phase is chosen in the stack or in the table, and has its own weights", "phased", "", async (page) => {
    const from = "FROM samples JOIN contexts c ON c.id = context WHERE phase";
    const chart = page.locator(".phase-chart canvas");
    const { width, height } = await chart.boundingBox();
    await chart.click({ position: { x: width * 0.75, y: height * 0.25 } });
    await assertShownNs(page, ask("phased", `SELECT sum(weight_ns) ${from} = 2`));
    const hottest = `SELECT function ${from} = 2 GROUP BY function_id ORDER BY sum(weight_ns) DESC`;
    const listed = await page.locator(".phase-functions td.name a").first().getAttribute("title");
    assert.equal(listed, ask("phased", hottest));
    await chart.click({ position: { x: width * 0.75, y: height * 0.75 } });
    assert.equal(await textOf(page, ".phase-list [aria-current] td.name"), "1 one");
    await assertShownNs(page, ask("phased", `SELECT sum(weight_ns) ${from} = 1`));
    await page.getByRole("link", { name: "1 one" }).press("Enter");
    await assertShownNs(page, ask("phased", `SELECT sum(weight_ns) ${from} > 0`));
});

pageTest("functions sort, filter, and show their callers", "old", "view=functions", async (page) => {
    assert.equal(await textOf(page, "td.name"), "price");
    await page.getByRole("link", { name: "Calls" }).focus();
    await page.keyboard.press("Enter");
    assert.equal(await textOf(page, "td.name"), "checksum");
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("[aria-sort=ascending]").textContent(), "Calls");
    await page.getByLabel("Filter").fill("checksum");
    await page.locator("td.name a", { hasText: /^checksum$/ }).click();
    assert.deepEqual(
        await page
            .locator(".panel tbody tr")
            .allInnerTexts()
            .then((rows) => rows.map((row) => row.trim().split(/\s+/).slice(1).join(" ")).sort()),
        ["1,000 price", "1,000 refund"],
    );
});

pageTest("a probe's calls and latencies show", "probe", "", async (page) => {
    await page.getByRole("link", { name: "refund" }).click();
    assert.match(await textOf(page, ".panel"), /1,000 calls.*Latency from/);
});

pageTest("source has its text and its counts", "old", "view=source", async (page) => {
    const hottest = ask("old", "SELECT max(instructions) FROM lines WHERE function = 'price'");
    assert.match(await textOf(page, ".hottest"), new RegExp(`${grouped(hottest)}.*turns--`));
});

pageTest(
    "the search's history has each experiment, joined to its parent",
    "lock",
    "view=search&experiments=all",
    async (page) => {
        const experiments = ask("lock", "SELECT count(*) FROM experiments");
        assert.equal(await page.locator(".history circle").count(), experiments);
        assert.equal(await page.locator(".history .edge:not(.also)").count(), experiments - 1);
    },
);

pageTest("the cost is drawn against the budget", "lock", "view=cost", async (page) => {
    assert.equal(
        (await page.locator("path.cost").getAttribute("d")).split("H").length - 1,
        ask("lock", "SELECT count(*) FROM costs"),
    );
    assert.match(await textOf(page, ".legend"), /budget of 30%/);
});

pageTest("a flow opens on its advice and its nest, and a loop shows its dependences", "flow", "", async (page) => {
    assert.equal(
        await textOf(page, ".finding .directive"),
        `#pragma omp ${ask("flow", "SELECT clause FROM loops WHERE rank = 1")}`,
    );
    await page.getByRole("button", { name: /^All/ }).click();
    assert.equal(await page.locator(".nest tbody tr").count(), ask("flow", "SELECT count(*) FROM loops"));
    const loop = ask("flow", "SELECT id FROM loops WHERE function = 'churn'");
    await page.locator(".nest a", { hasText: "in churn" }).click();
    assert.match(await textOf(page, ".panel h2"), new RegExp(`^serial Loop ${loop}, grains.c`));
    assert.match(await textOf(page, ".nest [aria-current]"), /in churn$/);
    assert.equal(
        await page.locator(".panel path.blocking").count(),
        ask("flow", `SELECT sum(blocking) FROM dependences WHERE loop = ${loop}`),
    );
    assert.match(await textOf(page, ".panel tbody:has(.blocking)"), /RAWstate/);
    assert.equal(
        await page.locator("section:has-text('Tasks') tbody tr").count(),
        ask("flow", "SELECT count(*) FROM tasks"),
    );
});

pageTest("the metrics are those of the command, in each scope", "old", "view=metrics", async (page) => {
    for (const options of [[], ["--own"]]) {
        const { category, instructions } = JSON.parse(run("sonde", "metrics", "old.sonde", "--json", ...options)).mix
            .categories[0];
        assert.match(await textOf(page, "tbody tr"), new RegExp(`${grouped(instructions)}${category}$`));
        await page.getByText("Without libraries").click();
    }
});

pageTest("a diff's flame graph is red where the work rose", "diff", "", async (page) => {
    assert.equal(await textOf(page, "td.name"), "checksum");
    await page.getByRole("link", { name: "Flame graph" }).click();
    await page.getByText("Bottom up").click();
    const redness = async (share) => colourAt(page, share, 1).then(([red, , blue]) => red - blue);
    assert.ok((await redness(0.9)) > 60 && (await redness(0.4)) < 20);
});

pageTest(
    "it is dark where the system is, until it is told otherwise",
    "old",
    "",
    async (page) => {
        const brightness = () =>
            page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
        assert.ok((await brightness()) < 50);
        await page.getByRole("button", { name: "Light" }).click();
        assert.ok((await brightness()) > 200);
    },
    { colorScheme: "dark" },
);

test("only source files are read into a page, and only if wanted", () => {
    const dataOf = (...words) =>
        gunzipSync(
            Buffer.from(run("sonde", "html", "-o", "-", ...words).match(/gzip">([^<]*)/)[1], "base64"),
        ).toString();
    assert.match(dataOf("old.sonde"), /checksum\(1000\)/);
    assert.doesNotMatch(dataOf("old.sonde", "--no-source"), /checksum\(1000\)/);
    const source = ask("old", "SELECT file FROM functions WHERE function = 'price'");
    copyFileSync(source, `${folder}/keys`);
    edit("old", "keys", `UPDATE _names SET name = 'keys' WHERE name = '${source}'`);
    assert.match(run("sonde", "report", "keys.sonde", "--source"), /checksum\(1000\)/);
    assert.doesNotMatch(dataOf("keys.sonde"), /checksum\(1000\)/);
    assert.equal(readFileSync(`${folder}/old.html`, "utf8"), run("sonde", "html", "old.sonde", "-o", "-"));
});

test("a short name keeps all that tells functions apart", () => {
    const names = {
        "main::{lambda(int)#1}::operator()(int) const": "main::{lambda#1}::operator()",
        "std::thread::_State_impl<std::tuple<void (*)(int)> >::_M_run()": "std::thread::_State_impl::_M_run",
        "(anonymous namespace)::Key::operator<(Key const&) const": "Key::operator<",
        "<alloc::vec::Vec<T> as core::ops::Drop>::drop": "<alloc::vec::Vec as core::ops::Drop>::drop",
        "java.util.HashMap$Node.<init>(ILjava/lang/Object;)V": "HashMap$Node.<init>",
        "std::operator>><char>(std::istream&, char&)": "std::operator>>",
        __solver_MOD_relax: "solver::relax",
        "main.(*Server).handle": "main.(*Server).handle",
    };
    assert.deepEqual(Object.keys(names).map(shortName), Object.values(names));
});

test("a procedure of a Fortran module is shown and found by the name in its source", () => {
    assert.equal(handyName("__solver_MOD_relax"), "solver::relax");
    const found = ["solver::rel", "_mod_relax", "solver::step"].map((typed) =>
        nameMatcher(typed)("__solver_MOD_relax"),
    );
    assert.deepEqual(found, [true, true, false]);
});

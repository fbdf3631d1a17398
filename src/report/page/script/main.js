// Shows the view that the address names.
import { changesView } from "./changes_view.js";
import { costView } from "./cost_view.js";
import { unpackData } from "./data.js";
import { html, refill } from "./dom.js";
import { findingsView } from "./findings_view.js";
import { flameView } from "./flame_view.js";
import { functionsView } from "./functions_view.js";
import { loopsView } from "./loops_view.js";
import { metricsView } from "./metrics_view.js";
import { phasesView } from "./phases_view.js";
import { currentRoute, navigate, routeLink } from "./route.js";
import { searchView } from "./search_view.js";
import { sourceView } from "./source_view.js";
import { timelineView } from "./timeline.js";

/** @typedef {{ name: string, title: string, make: () => View, view?: View }} Tab */

/**
 * Those for which there is something to show.
 * @param {PageData} data
 * @returns {Tab[]}
 */
function tabsFor(data) {
    const flame = { name: "flame", title: "Flame graph", make: () => flameView(data) };
    if ("diff" in data) return [{ name: "changes", title: "Changes", make: () => changesView(data) }, flame];
    const { flow, metrics } = data;
    return [
        flow !== undefined && { name: "loops", title: "Loops", make: () => loopsView(data, flow) },
        data.phases.length > 0 && {
            name: "phases",
            title: "Phases",
            make: () => flameView(data, (tree) => phasesView(data, tree)),
        },
        {
            name: "findings",
            title: data.run.mode === "diagnose" ? "Findings" : "Summary",
            make: () => findingsView(data),
        },
        data.tree.back.length > 1 && flame,
        data.timeline.ns.length > 0 && {
            name: "timeline",
            title: "Timeline",
            make: () => flameView(data, (tree) => timelineView(data, tree)),
        },
        { name: "functions", title: "Functions", make: () => functionsView(data) },
        data.sources.length > 0 && { name: "source", title: "Source", make: () => sourceView(data) },
        data.experiments.length > 0 && { name: "search", title: "Search history", make: () => searchView(data) },
        data.costs.length > 0 && { name: "cost", title: "Cost", make: () => costView(data) },
        metrics !== undefined && { name: "metrics", title: "Metrics", make: () => metricsView(data, metrics) },
    ].filter((tab) => tab !== false);
}

/** @param {PageData} data */
function subtitle(data) {
    if (!("diff" in data))
        return data.header
            .replace(data.title, "")
            .replace(/^[,\s]+/, "")
            .replace(/\n/g, " · ");
    return [data.diff.old, data.diff.new]
        .map((runs) => runs[0].profile + (runs.length > 1 ? ` and ${runs.length - 1} more` : ""))
        .join(" → ");
}

/** @param {PageData} data */
function start(data) {
    const tabs = tabsFor(data);
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    const themeButton = html("button", { type: "button", class: "theme" });
    const nav = html("nav", { "aria-label": "Views" });
    const main = html("main");
    const heading = html("div", {}, html("h1", {}, data.title), html("p", {}, subtitle(data)));
    document.body.append(
        html("header", {}, html("span", { class: "brand" }, "sonde"), heading, themeButton),
        nav,
        main,
    );

    const show = () => {
        const route = currentRoute();
        const isDark = route.has("theme") ? route.get("theme") === "dark" : prefersDark.matches;
        document.documentElement.dataset.theme = isDark ? "dark" : "light";
        themeButton.textContent = isDark ? "Light" : "Dark";
        const tab = tabs.find(({ name }) => name === route.get("view")) ?? tabs[0];
        refill(
            nav,
            ...tabs.map(({ name, title }) =>
                routeLink({ view: name }, { "aria-current": name === tab.name && "page" }, title),
            ),
        );
        tab.view ??= tab.make();
        if (main.firstChild !== tab.view.element) {
            main.replaceChildren(tab.view.element);
            main.scrollTop = 0;
        }
        tab.view.update(route);
    };
    themeButton.addEventListener("click", () =>
        navigate({ theme: themeButton.textContent?.toLowerCase() ?? null }, true),
    );
    addEventListener("popstate", show);
    addEventListener("resize", show);
    prefersDark.addEventListener("change", show);
    addEventListener("keydown", (event) => {
        const search = main.querySelector("input[type=search]");
        if (event.key !== "/" || !(search instanceof HTMLElement) || event.target === search) return;
        event.preventDefault();
        search.focus();
    });
    show();
}

start(await unpackData());

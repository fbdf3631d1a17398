// Prints, as JSON, the milliseconds that a page takes until its flame graph is on the screen, and for a zoom.
import { launchBrowser, openTab } from "../tests/page/browser.mjs";

const ZOOMS = 12;

/** Runs in the page. A task that is queued in a frame's callback runs after that frame is painted. */
function timeDrawing() {
    globalThis.painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    globalThis.drawn = new Promise((resolve) => {
        new MutationObserver(() => {
            if (document.querySelector(".flame canvas")) globalThis.painted().then(() => resolve(performance.now()));
        }).observe(document, { childList: true, subtree: true });
    });
}

/** Runs in the page. Each zoom goes two rows down, and the later ones also to the side. Gives the slowest. */
async function timeZooms(count) {
    const press = (key) => document.querySelector(".flame").dispatchEvent(new KeyboardEvent("keydown", { key }));
    const times = [];
    for (let zoom = 0; zoom < count; zoom++) {
        ["ArrowDown", "ArrowDown", ...(zoom >= count / 2 ? ["ArrowRight"] : [])].forEach(press);
        await globalThis.painted();
        const start = performance.now();
        press("Enter");
        await globalThis.painted();
        times.push(performance.now() - start);
    }
    return Math.max(...times);
}

const [path, route] = process.argv.slice(2);
const browser = await launchBrowser();
const { page, show } = await openTab(browser);
// A browser goes on starting up for a while, on the same CPUs.
await page.waitForTimeout(3000);
await page.addInitScript(timeDrawing);
await show(path, route);
const drawnMs = await page.evaluate(() => globalThis.drawn);
console.log(JSON.stringify({ drawn_ms: drawnMs, zoom_ms: await page.evaluate(timeZooms, ZOOMS) }));
await browser.close();

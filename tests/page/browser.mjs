// Opens pages in the machine's own Chromium, and notes every error and request.
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launchBrowser() {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]);
    return chromium.launch({
        executablePath: executablePath.toString().trim(),
        args: ["--disable-gpu", "--disable-quic"],
    });
}

/** One tab for many pages, since a new one is dear. `faults` holds those of the latest. */
export async function openTab(browser) {
    const page = await browser.newPage();
    const faults = [];
    let url = "";
    page.on("console", (message) => faults.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(`request: ${request.url()}`));

    /** Returns once a view shows. */
    async function show(path, route, { width = 1280, colorScheme = "light" } = {}) {
        await page.goto("about:blank");
        await page.setViewportSize({ width, height: 800 });
        await page.emulateMedia({ colorScheme });
        url = pathToFileURL(path).href;
        faults.length = 0;
        await page.goto(`${url}#${route}`);
        await page.waitForSelector("main > *").catch((error) => Promise.reject(new Error(`${error} ${faults}`)));
    }
    return { page, faults, show };
}

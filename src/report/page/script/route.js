// The page's state lives in its address, so a link or the Back button restores a view.
import { html } from "./dom.js";
import { handyName } from "./format.js";

export function currentRoute() {
    return new URLSearchParams(location.hash.slice(1));
}

/** @param {RouteChanges} changes */
function addressWith(changes) {
    const route = currentRoute();
    for (const [key, value] of Object.entries(changes)) {
        if (value === null || value === "") route.delete(key);
        else route.set(key, String(value));
    }
    return `#${route}`;
}

/**
 * @param {RouteChanges} changes
 * @param {boolean} isPassing true for a step that Back should skip, such as one typed letter
 */
export function navigate(changes, isPassing = false) {
    history[isPassing ? "replaceState" : "pushState"](null, "", addressWith(changes));
    dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * @param {RouteChanges} changes
 * @param {Record<string, string | false>} attributes
 * @param {Content[]} children
 */
export function routeLink(changes, attributes, ...children) {
    const link = html(
        "a",
        { href: addressWith(changes), "data-focus": JSON.stringify(changes), ...attributes },
        ...children,
    );
    link.addEventListener("click", (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        navigate(changes);
    });
    return link;
}

/**
 * @param {CommonData} data
 * @param {number | null} id
 */
export function functionLink(data, id) {
    const name = data.functions[id ?? 0]?.name ?? "";
    return name
        ? routeLink({ view: "functions", function: id }, { class: "code", title: name }, handyName(name))
        : null;
}

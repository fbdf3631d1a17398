// Inputs that each stand for one key of the route. Each is a small view.
import { html } from "./dom.js";
import { sourceName } from "./format.js";
import { navigate } from "./route.js";

/**
 * Buttons of which one is pressed. The first choice has the empty value, and is the default.
 * @param {string} key
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {RouteChanges} resets what no longer holds after a change
 * @returns {View}
 */
export function choiceControl(key, label, choices, resets = {}) {
    const buttons = choices.map(([value, text]) => {
        const button = html("button", { type: "button", value }, text);
        button.addEventListener("click", () => navigate({ ...resets, [key]: value }));
        return button;
    });
    return {
        element: html("div", { class: "choice", role: "group", "aria-label": label }, ...buttons),
        update(route) {
            const pressed = buttons.find((button) => button.value === route.get(key)) ?? buttons[0];
            for (const button of buttons) button.setAttribute("aria-pressed", String(button === pressed));
        },
    };
}

/**
 * The same for many choices.
 * @type {typeof choiceControl}
 */
export function menuControl(key, label, choices, resets = {}) {
    const menu = html("select", { "aria-label": label });
    for (const [value, text] of choices) menu.append(html("option", { value }, text));
    menu.addEventListener("change", () => navigate({ ...resets, [key]: menu.value }));
    return { element: menu, update: (route) => void (menu.value = route.get(key) ?? "") };
}

/**
 * @param {string} key
 * @param {string} label
 * @returns {View}
 */
export function searchControl(key, label) {
    const input = html("input", {
        type: "search",
        placeholder: `${label}  ( / )`,
        "aria-label": label,
        spellcheck: "false",
    });
    input.addEventListener("input", () => navigate({ [key]: input.value }, true));
    return {
        element: input,
        update(route) {
            if (input.value !== (route.get(key) ?? "")) input.value = route.get(key) ?? "";
        },
    };
}

/**
 * @param {(View | false)[]} controls
 * @returns {View}
 */
export function toolbar(...controls) {
    const shown = controls.filter((control) => control !== false);
    return {
        element: html("div", { class: "toolbar" }, ...shown.map((control) => control.element)),
        update: (route) => shown.forEach((control) => control.update(route)),
    };
}

/**
 * Whether a name holds what was typed, in any case. A `*` stands for anything.
 * @param {string} typed
 * @returns {(name: string) => boolean}
 */
export function nameMatcher(typed) {
    const pieces = typed.toLowerCase().split("*");
    const holds = (/** @type {string} */ name) => {
        const lower = name.toLowerCase();
        let from = 0;
        return pieces.every((piece) => {
            const at = lower.indexOf(piece, from);
            from = at + piece.length;
            return at >= 0;
        });
    };
    return (name) => holds(name) || (name.includes("_MOD_") && holds(sourceName(name)));
}

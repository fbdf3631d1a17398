import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    { files: ["src/**"], languageOptions: { globals: globals.browser } },
    { files: ["tests/**", "bench/**"], languageOptions: { globals: globals.node } },
    // These hand functions to a page.
    { files: ["**/*.mjs"], languageOptions: { globals: globals.browser } },
];

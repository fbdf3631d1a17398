/* What annotated source and annotated disassembly share: which functions they list, and each one's heading. */
#pragma once

#include "report/document.h"

/* Sets the document's `functions` to the hottest that match a pattern, GLOB or MODULE:GLOB. Without patterns, to the
 * hottest of all, or of those with source lines. Fails if a pattern matches none. */
bool listing_choose(Profile *profile, char *const *patterns, bool needs_lines, int limit, json_t *document,
                    GError **error);

/* With or without its version and its ending. */
bool module_matches(const char *glob, const char *module);

/* The pattern is GLOB or MODULE:GLOB. A C++ name also matches without its parameters. */
bool function_matches(const char *pattern, const char *module, const char *name);

/* Writes each function's heading, and then its body. */
void listing_write(const json_t *document, void (*write_body)(const json_t *function, GString *out), GString *out);

static inline bool function_is_bytecode(const json_t *function)
{
    return field_count(function, "bytecode");
}

/* What `sonde diff` says of a comparison. */
#pragma once

#include "report/diff/comparison.h"

/* `fail_above` is a fraction, or NAN for no gate. `limit` counts the rows of each list; 0 means all. */
json_t *diff_build(const Comparison *comparison, double fail_above, int limit);

/* By function: whether its own weight or its total changed by more than any known noise. The caller frees it. */
bool *diff_changed_functions(const Comparison *comparison);

/* What makes the two sides hard to compare: rows of `key, message, old, new`, and the `refusal` of a gate. */
json_t *diff_warnings(const Comparison *comparison);

/* The caller frees the text. */
char *diff_text(const json_t *document);
char *diff_markdown(const json_t *document);

/* "passed", "failed" or "refused"; empty without a gate. */
static inline const char *diff_verdict(const json_t *document)
{
    return field_text(json_object_get(document, "gate"), "verdict", "");
}

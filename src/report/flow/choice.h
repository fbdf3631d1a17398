/* Finds the loops that a user means. */
#pragma once

#include "report/document.h"

/* The rows of those that an id or FILE:LINE names, heaviest first. Fails if there is none. */
json_t *loops_named(Profile *profile, const char *name, GError **error);

/* Sets the document's `loops` to the heaviest that have that name, and are in a function that matches a pattern.
 * Either may be NULL; if both are, it takes the loops that carried a dependence. */
bool loops_choose(Profile *profile, const char *name, char *const *patterns, int limit, json_t *document,
                  GError **error);

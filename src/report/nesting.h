/* Puts rows that have an `id` and a `parent` in depth-first order. */
#pragma once

#include "report/document.h"

/* Siblings keep their order, and each row gets a `depth`. Those past the limit at a fork are left out, and added to
 * the `folded` of their parent, or of `root`. */
json_t *rows_nest(const json_t *all, int limit, json_t *root);

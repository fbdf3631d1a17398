/* Numbers with units, as people write them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Returns what follows the number, without white space, or NULL if the text doesn't start with one. */
char *split_unit(const char *text, double *number);

/* "10s", "1.5 m", "250ms", "2 minutes" or "1m30s". A bare number is in `bare_unit_ns`, or refused if that is 0. */
bool duration_parse(const char *option, const char *text, int64_t bare_unit_ns, int64_t *ns, GError **error);

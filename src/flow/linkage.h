/* Which function a call reaches through a PLT. */
#pragma once

#include "flow/observed.h"

/* Fills in `import` and `bound` for the entries that ran. */
void linkage_bind(const Observed *observed);

/* The name by which a node calls the system's code, without leading underscores; or "". It may have a suffix. */
const char *linkage_system_name(const Node *node);

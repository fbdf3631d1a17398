/* A vectorised or unrolled loop leaves a few iterations to another. Line information may not show that they are one. */
#pragma once

#include "flow/values.h"

/* Whether one follows straight on the other, and the one that takes smaller steps never made up a whole large one. */
bool remainder_joins(const Values *values, const MachineLoop *a, const MachineLoop *b);

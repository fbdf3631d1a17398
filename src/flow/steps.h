/* The first half of values_build(): a function's nodes in order, their instructions, and its slots. */
#pragma once

#include "flow/values.h"

/* False if the code is not at hand. */
bool values_read_steps(Values *values);

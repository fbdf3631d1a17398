/* Adds the control-flow graphs, and the data that flows outside loops' dependences, to the draft. The loops come first.
 */
#pragma once

#include "flow/names.h"

void graph_rows_add(const Observed *observed, const Names *names);

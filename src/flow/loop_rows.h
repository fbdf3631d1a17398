/* Judges every loop that ran, and adds the loops, their dependences and variables, and the tasks to the draft. */
#pragma once

#include "flow/source_loop.h"

/* Returns the SourceLoops, to which the compiled loops then refer. */
GPtrArray *loop_rows_add(const Observed *observed, const Names *names);

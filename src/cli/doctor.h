/* What the files of `sonde doctor` share. */
#pragma once

#include "base/error.h"

/* Appends a line, and returns `works`. */
G_GNUC_PRINTF(4, 5) bool add_verdict(GString *out, bool works, const char *what, const char *format, ...);

/* Adds the verdicts on all that needs ptrace, and returns whether its sampler works. */
bool doctor_check_tracing(GString *out, bool has_perf);

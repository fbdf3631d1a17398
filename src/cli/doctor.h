/* What the files of `sonde doctor` share. */
#pragma once

#include "base/error.h"

/* Appends a line, and returns `works`. */
G_GNUC_PRINTF(4, 5) bool add_verdict(GString *out, bool works, const char *what, const char *format, ...);

/* `lack` names a sampler that attaching needs and that has failed, or is NULL. */
void doctor_check_attaching(GString *out, const char *lack, bool has_perf);
/* Adds the verdicts on all that needs ptrace, and returns whether its sampler works. */
bool doctor_check_tracing(GString *out, bool has_perf);

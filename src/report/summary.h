/* What a run found, in a screenful: printed at its end, and by `sonde report`. */
#pragma once

#include "profile/reader.h"

/* Printable lines, each with its newline. The caller frees them. */
char *report_summary(Profile *profile, GError **error);

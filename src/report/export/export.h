/* A profile in the formats of other tools. Each but bbv keeps the profile's total, and all names in it are printable.
 */
#pragma once

#include "report/stacks.h"

/* In the order of `export_format_names`, which ends with NULL. */
typedef enum {
    EXPORT_PPROF,
    EXPORT_FOLDED,
    EXPORT_CALLGRIND,
    EXPORT_TRACE,
    EXPORT_DOT,
    EXPORT_BBV,
} ExportFormat;

extern const char *const export_format_names[];

/* `time` is for the formats that hold one weight. `folding` tells what had to be folded. */
GBytes *export_profile(Profile *profile, ExportFormat format, TimeKind time, Folding *folding, GError **error);

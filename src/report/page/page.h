/* A profile or a diff as one HTML file that makes no request. `script/types.d.ts` describes the data that it holds. */
#pragma once

#include "report/diff/comparison.h"

/* `folding` tells what was folded to bound the size. */
GBytes *page_of_profile(Profile *profile, bool with_source_text, Folding *folding, GError **error);

/* `fail_above` is as for diff_build(). */
GBytes *page_of_diff(const Comparison *comparison, double fail_above, Folding *folding);

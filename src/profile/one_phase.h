/* One phase of a profile of watch, as a profile of its own, so that every view can show it. */
#pragma once

#include "profile/reader.h"

/* It has only that phase's samples, and no counts of calls, which are of the whole run. Its `run` gains phase,
 * phase_label and phase_share, and has the phase's own samples, intervals and intervals_profiled. */
Profile *profile_of_one_phase(Profile *profile, unsigned phase, GError **error);

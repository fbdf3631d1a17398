/* What a profile must hold to give some view, and the command that records that. */
#pragma once

#include "report/document.h"

typedef enum {
    NEEDS_NOTHING,
    NEEDS_STACKS, /* sampled or counted */
    NEEDS_SAMPLES,
    NEEDS_THREADS, /* samples as they were taken, where those of watch are rebuilt */
    NEEDS_PHASES,
    NEEDS_SEARCH,
    NEEDS_COUNTS,
    NEEDS_FLOW,
} Need;

/* The document is from overview_build(). */
bool need_is_met(Need need, const json_t *document);

/* The error starts as in "the flat view needs", from a name and a noun. */
bool need_check(Need need, const Profile *profile, const json_t *document, const char *name, const char *noun,
                GError **error);

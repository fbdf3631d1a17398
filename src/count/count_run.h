/* Runs a session's command under the translator, and fills the draft with its exact context trees. */
#pragma once

#include "session/session.h"

enum {
    DEFAULT_MAX_CONTEXTS = 4000000,
    LARGEST_MAX_CONTEXTS = 100000000, /* about what the store can hold */
};

bool count_run(Session *session, uint64_t max_contexts, GError **error);

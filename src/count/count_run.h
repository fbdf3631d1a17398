/* The translator's tool for exact context trees, from sonde's side. */
#pragma once

#include "translate/translator.h"

enum {
    DEFAULT_MAX_CONTEXTS = 4000000,
    LARGEST_MAX_CONTEXTS = 100000000, /* about what the store can hold */
};

/* The caller runs the translator between these two. */
Translator *count_prepare(Session *session, uint64_t max_contexts, GError **error);
void count_harvest(Session *session, const Translator *translator);

/* So far, for a progress line. */
uint64_t count_context_count(void);

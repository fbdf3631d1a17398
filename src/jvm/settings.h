/* What the user asks of every JVM in a run. It reaches their agents through the store. */
#pragma once

#include "base/error.h"
#include "profile/draft.h"

typedef struct {
    uint64_t max_contexts;
    char **includes; /* as they were typed; either may be NULL */
    char **excludes;
} JvmSettings;

bool jvm_settings_check(const JvmSettings *settings, GError **error);

/* Both need the store. */
void jvm_settings_publish(const JvmSettings *settings);
void jvm_settings_note_unmatched(Draft *draft);

/* Writes a profile so that it appears whole or not at all. */
#pragma once

#include "base/error.h"
#include "profile/draft.h"
#include "profile/reader.h"

typedef struct ProfileOutput ProfileOutput;

/* Fails now, before anything is measured, if the path cannot be written. See destination_open(). */
ProfileOutput *profile_output_open(const char *path, GError **error);
bool profile_output_commit(ProfileOutput *output, const Draft *draft, GError **error);
/* Opens what a successful commit wrote. Unlike profile_open() on the path, this works for /dev/null and pipes. */
Profile *profile_output_read(const ProfileOutput *output, GError **error);
void profile_output_free(ProfileOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileOutput, profile_output_free)

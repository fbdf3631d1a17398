/* Turns a profile back into a draft, to be reworked and written anew. */
#pragma once

#include "profile/draft.h"
#include "profile/reader.h"

/* Every id in the draft refers to a row that exists; a profile in which one doesn't is refused as damaged. */
Draft *draft_load(const char *path, GError **error);
/* The same from one that is open, which gives up its counts if it has any. */
Draft *draft_read(Profile *profile, GError **error);

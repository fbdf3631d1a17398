/* Turns a draft into the bytes of a profile. They are built in memory, so they can go to a pipe as well as a file. */
#pragma once

#include "base/error.h"
#include "profile/draft.h"

GBytes *image_build(const Draft *draft, GError **error);

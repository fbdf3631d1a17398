/* Tells a profile by its first bytes, before SQLite sees it. These keep no state. */
#pragma once

#include "base/error.h"

/* Whether a file starts as a profile does, of any format, whole or not. */
bool profile_is_at(const char *path);

/* Each fails unless it is a whole profile, of a format that this sonde reads. */
bool file_header_check(const char *path, GError **error);
bool file_header_check_image(GBytes *image, const char *name, GError **error);

/* Source files as they are on disk now. Their paths come from a profile, so they may name anything. */
#pragma once

#include <glib.h>

/* The lines of a regular file of bounded size, without their ends and with spaces for tabs; or NULL. */
GPtrArray *source_text_read(const char *path);

/* Makes a profile of an older format look like one of today's, without changing the file. */
#pragma once

#include <glib.h>

/* Appends SQL that lays temporary views over its tables; nothing for today's format. */
void old_format_append_views(GString *sql, int format);

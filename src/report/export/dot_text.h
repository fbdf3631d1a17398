/* Foreign text in the labels of Graphviz. */
#pragma once

#include <glib.h>

/* Appends a line of a quoted label, fitted to a width. */
void dot_append_line(GString *out, const char *foreign, size_t width);

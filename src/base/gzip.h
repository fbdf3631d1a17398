#pragma once

#include <glib.h>

/* Levels go from 1, the fastest, to 12. */
GBytes *gzip_compress(const void *bytes, size_t size, int level);

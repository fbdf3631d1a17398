/* Who owns which folder of a spool. A folder's name is v1-HASH-RANDOM: the format, the URL's hash, and its own part. */
#pragma once

#include "base/error.h"

typedef struct {
    char *path;
    int lock_fd;
} SpoolFolder;

/* Locks the folders that dead agents left for this URL, or else makes one. The array of SpoolFolder is empty only if
 * the disk is full. Freeing it unlocks them, and removes those that are empty. */
GArray *spool_folders_claim(const char *parent, const char *url, GError **error);

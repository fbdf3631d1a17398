/* The file that a user names with -o. It appears whole or not at all. */
#pragma once

#include "base/error.h"

typedef struct Destination Destination;

/* Why a file that is there already, and is not empty, must not be replaced; or NULL. */
typedef const char *KeepReason(const char *path);

/* Fails now, before any work is done, if the path cannot be written. Whatever is there stays until the write.
 * Its descriptors are closed on exec, and a later change of directory does not move it. */
Destination *destination_open(const char *path, KeepReason *keep_reason, GError **error);
bool destination_write(const Destination *destination, GBytes *bytes, GError **error);
const char *destination_path(const Destination *destination);
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* Finds the files of given builds anywhere under some folders, whatever their names: debug files, or unstripped
 * binaries. */
#pragma once

#include "binary/module.h"

/* `wanted` has build ids as keys. Each one's value becomes the Module that tells the most about it, or stays NULL. */
bool debug_dirs_search(char *const *folders, GHashTable *wanted, GError **error);

/* Gets at a file that a process has mapped and no path leads to any more, as after an upgrade of a library. */
#pragma once

#include "target/module_cache.h"

/* Rebuilds it from the process's memory. That has its code, unwind rules, build id and exported names. */
Module *lost_file_open(pid_t pid, const MappedFile *file, const char *path, GError **error);

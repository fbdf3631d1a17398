/* Finds a module's separate debug file on this machine, by build id or by .gnu_debuglink. Private to this folder. */
#pragma once

#include "binary/elf_file.h"

/* NULL if there is none from the same build. `root` goes before each path. The caller owns the result. */
ElfFile *debug_file_find(const ElfFile *file, const char *root, const char *path);

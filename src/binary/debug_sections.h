/* Opens some of a file's DWARF sections with libdw, which would otherwise inflate every compressed one at once.
 * The file must outlive the result. Private to this folder. */
#pragma once

#include "binary/elf_file.h"

#include <elfutils/libdw.h>

typedef struct {
    Elf *elf;
    Dwarf *dwarf; /* NULL if the sections are missing or damaged */
    GPtrArray *inflated;
    char *folder; /* the file's own, from which libdw follows relative paths */
} DebugSections;

/* `wanted` ends with NULL and holds names without their prefix: "line" for .debug_line. The file may be NULL. */
DebugSections debug_sections_open(const ElfFile *file, const char *const *wanted);
void debug_sections_close(DebugSections *sections);

/* libdw opens the files that DWARF names without a look, and a pipe would block it for good. This is the look: whether
 * something other than a regular file lies at a path. `folder` may be relative too, or NULL. */
bool debug_sections_lead_astray(const DebugSections *sections, const char *folder, const char *path);

/* Opens some of a file's DWARF sections with libdw, which would otherwise inflate every compressed one at once.
 * The file must outlive the result. Private to this folder. */
#pragma once

#include "binary/elf_file.h"

#include <elfutils/libdw.h>

typedef struct {
    Elf *elf;
    Dwarf *dwarf; /* NULL if the sections are missing or damaged */
    GPtrArray *inflated;
} DebugSections;

/* `wanted` ends with NULL and holds names without their prefix: "line" for .debug_line. The file may be NULL. */
DebugSections debug_sections_open(const ElfFile *file, const char *const *wanted);
void debug_sections_close(DebugSections *sections);

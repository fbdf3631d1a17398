/* An x86-64 or AArch64 ELF file mapped into memory, with its headers checked: a module's own file, or its separate
 * debug file. The file owns all that it returns. Private to this folder. */
#pragma once

#include "base/error.h"
#include "binary/reader.h"

#include <gelf.h>

typedef struct {
    const char *name;
    GElf_Shdr header;
    Reader contents; /* failed where the file doesn't hold them */
} Section;

typedef struct {
    int fd;      /* or -1 for an image */
    char *image; /* or NULL for a file */
    Elf *elf;
    Reader contents;
    GElf_Ehdr header;
    GElf_Phdr *program_headers;
    size_t program_header_count;
    Section *sections;
    size_t section_count;
    char *build_id; /* in hex, or NULL */
} ElfFile;

/* Takes over the descriptor. The name is for messages. */
ElfFile *elf_file_open(int fd, const char *name, GError **error);
ElfFile *elf_file_open_image(const void *image, size_t size, const char *name, GError **error);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* Another handle on the same file, whose section headers the caller may change, and which it must end. */
Elf *elf_file_new_handle(const ElfFile *file);

/* The first of a name or type, or NULL. */
const Section *elf_file_section(const ElfFile *file, const char *name);
const Section *elf_file_section_of_type(const ElfFile *file, uint32_t type);
const GElf_Phdr *elf_file_program_header(const ElfFile *file, uint32_t type);

/* The value of an entry in the dynamic segment. */
bool elf_file_dynamic_value(const ElfFile *file, int64_t tag, uint64_t *value);

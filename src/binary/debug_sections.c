#include "binary/debug_sections.h"

#define DEBUG_PREFIX ".debug_"

/* libdw passes over a section that claims to have no bytes. The change is to this handle's copy of the header. */
static void hide_section(Elf *elf, size_t index, GElf_Shdr header)
{
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(elf_getscn(elf, index), &header);
}

DebugSections debug_sections_open(const ElfFile *file, const char *const *wanted)
{
    Elf *elf = file ? elf_file_new_handle(file) : NULL;
    if (!elf)
        return (DebugSections){0};
    for (size_t i = 0; i < file->section_count; i++) {
        const Section *section = &file->sections[i];
        if ((section->header.sh_flags & SHF_COMPRESSED) && g_str_has_prefix(section->name, DEBUG_PREFIX) &&
            !g_strv_contains(wanted, section->name + strlen(DEBUG_PREFIX)))
            hide_section(elf, i, section->header);
    }
    return (DebugSections){elf, dwarf_begin_elf(elf, DWARF_C_READ, NULL)};
}

void debug_sections_close(DebugSections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
}

#include "binary/debug_sections.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <sys/stat.h>

#define DEBUG_PREFIX ".debug_"

enum {
    MOST_DEFLATE_RATIO = 1032
};

/* libdw passes over a section that claims to have no bytes. The change is to this handle's copy of the header. */
static void hide_section(Elf *elf, size_t index, GElf_Shdr header)
{
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(elf_getscn(elf, index), &header);
}

/* libdw would do this with zlib, which takes three times as long, and that is most of the time to finish a small run.
 * What can't be inflated here is left to it. */
static void inflate_section(const DebugSections *sections, size_t index, GElf_Shdr header)
{
    Elf_Scn *section = elf_getscn(sections->elf, index);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Chdr packing;
    if (!data || !gelf_getchdr(section, &packing) || packing.ch_type != ELFCOMPRESS_ZLIB ||
        packing.ch_size / MOST_DEFLATE_RATIO > data->d_size)
        return;
    g_autofree void *bytes = g_try_malloc(packing.ch_size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool inflated = bytes && inflater &&
                    libdeflate_zlib_decompress(inflater, (char *)data->d_buf + sizeof(Elf64_Chdr),
                                               data->d_size - sizeof(Elf64_Chdr), bytes, packing.ch_size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (!inflated)
        return;
    *data = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, packing.ch_size, .d_align = 1};
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = packing.ch_size;
    gelf_update_shdr(section, &header);
    g_ptr_array_add(sections->inflated, g_steal_pointer(&bytes));
}

static char *path_from(const char *folder, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

bool debug_sections_lead_astray(const DebugSections *sections, const char *folder, const char *path)
{
    g_autofree char *start = path_from(sections->folder, folder ?: ".");
    g_autofree char *whole = path_from(start, path);
    struct stat found;
    return stat(whole, &found) == 0 && !S_ISREG(found.st_mode);
}

static char *folder_of(const ElfFile *file)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    return g_path_get_dirname(path ?: "/");
}

/* dwz moves what several files share into one that they name. */
static bool shared_part_leads_astray(const DebugSections *sections)
{
    const char *path;
    const void *build_id;
    return sections->dwarf && dwelf_dwarf_gnu_debugaltlink(sections->dwarf, &path, &build_id) > 0 &&
           debug_sections_lead_astray(sections, NULL, path);
}

DebugSections debug_sections_open(const ElfFile *file, const char *const *wanted)
{
    Elf *elf = file ? elf_file_new_handle(file) : NULL;
    if (!elf)
        return (DebugSections){0};
    DebugSections sections = {
        .elf = elf, .inflated = g_ptr_array_new_with_free_func(g_free), .folder = folder_of(file)};
    for (size_t i = 0; i < file->section_count; i++) {
        const Section *section = &file->sections[i];
        if (!(section->header.sh_flags & SHF_COMPRESSED) || !g_str_has_prefix(section->name, DEBUG_PREFIX))
            continue;
        if (g_strv_contains(wanted, section->name + strlen(DEBUG_PREFIX)))
            inflate_section(&sections, i, section->header);
        else
            hide_section(elf, i, section->header);
    }
    sections.dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (shared_part_leads_astray(&sections))
        g_clear_pointer(&sections.dwarf, dwarf_end);
    return sections;
}

void debug_sections_close(DebugSections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    g_free(sections->folder);
    g_clear_pointer(&sections->inflated, g_ptr_array_unref);
}

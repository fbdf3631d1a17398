#include "binary/elf_file.h"

#include "arch/cpu.h"

#include <unistd.h>

static Reader contents_at(const ElfFile *file, uint64_t offset, uint64_t size, uint64_t addr)
{
    Reader rest = reader_from(file->contents, offset);
    rest.addr = addr;
    return reader_take(&rest, size);
}

static void load_program_headers(ElfFile *file)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0)
        return;
    file->program_headers = g_new0(GElf_Phdr, count);
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &file->program_headers[i]); i++)
        file->program_header_count++;
}

static void load_sections(ElfFile *file)
{
    size_t count;
    size_t names_index;
    if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names_index) != 0)
        return;
    file->sections = g_new0(Section, count);
    for (size_t i = 0; i < count; i++) {
        Section *section = &file->sections[i];
        const GElf_Shdr *header = gelf_getshdr(elf_getscn(file->elf, i), &section->header);
        if (!header)
            return;
        section->name = elf_strptr(file->elf, names_index, header->sh_name) ?: "";
        section->contents = contents_at(file, header->sh_offset, header->sh_size, header->sh_addr);
        if (header->sh_type == SHT_NOBITS)
            reader_fail(&section->contents);
        file->section_count++;
    }
}

static char *hex_of(Reader bytes)
{
    GString *hex = g_string_new(NULL);
    while (reader_has_more(&bytes))
        g_string_append_printf(hex, "%02x", (unsigned)reader_unsigned(&bytes, 1));
    return g_string_free(hex, FALSE);
}

static Reader take_note_field(Reader *notes, uint32_t size)
{
    Reader field = reader_take(notes, size);
    reader_take(notes, -size % sizeof(Elf64_Word));
    return field;
}

static char *build_id_in(Reader notes)
{
    Elf64_Nhdr note;
    while (reader_copy(&notes, &note, sizeof note)) {
        Reader owner = take_note_field(&notes, note.n_namesz);
        Reader id = take_note_field(&notes, note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && g_str_equal(reader_string(&owner), ELF_NOTE_GNU) && id.left > 1)
            return hex_of(id);
    }
    return NULL;
}

/* Sections first: a debug file keeps program headers that no longer describe it. */
static char *find_build_id(const ElfFile *file)
{
    char *id = NULL;
    for (size_t i = 0; !id && i < file->section_count; i++)
        if (file->sections[i].header.sh_type == SHT_NOTE)
            id = build_id_in(file->sections[i].contents);
    for (size_t i = 0; !id && i < file->program_header_count; i++) {
        const GElf_Phdr *header = &file->program_headers[i];
        if (header->p_type == PT_NOTE)
            id = build_id_in(contents_at(file, header->p_offset, header->p_filesz, header->p_vaddr));
    }
    return id;
}

static bool elf_file_load(ElfFile *file, const char *name, GError **error)
{
    elf_version(EV_CURRENT);
    file->elf = elf_file_new_handle(file);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return fail(error, SONDE_ERROR_FORMAT, "%s is not an ELF file, or is damaged", name);
    if (file->header.e_ident[EI_CLASS] != ELFCLASS64)
        return fail(error, SONDE_ERROR_FORMAT, "%s is a 32-bit program; sonde needs an " CPU_NAME " build", name);
    /* Either CPU's files give names and lines to a profile that was taken elsewhere. */
    if ((file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_AARCH64) ||
        file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(error, SONDE_ERROR_FORMAT, "%s is for another processor; sonde needs an " CPU_NAME " build", name);
    file->contents.bytes = (const uint8_t *)elf_rawfile(file->elf, &file->contents.left);
    load_program_headers(file);
    load_sections(file);
    file->build_id = find_build_id(file);
    return true;
}

ElfFile *elf_file_open(int fd, const char *name, GError **error)
{
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->fd = fd;
    return elf_file_load(file, name, error) ? g_steal_pointer(&file) : NULL;
}

ElfFile *elf_file_open_image(const void *image, size_t size, const char *name, GError **error)
{
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->fd = -1;
    file->image = g_memdup2(image, size);
    file->contents.left = size;
    return elf_file_load(file, name, error) ? g_steal_pointer(&file) : NULL;
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->image);
    g_free(file->program_headers);
    g_free(file->sections);
    g_free(file->build_id);
    g_free(file);
}

Elf *elf_file_new_handle(const ElfFile *file)
{
    return file->image ? elf_memory(file->image, file->contents.left) : elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
}

const Section *elf_file_section(const ElfFile *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (g_str_equal(file->sections[i].name, name))
            return &file->sections[i];
    return NULL;
}

const Section *elf_file_section_of_type(const ElfFile *file, uint32_t type)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].header.sh_type == type)
            return &file->sections[i];
    return NULL;
}

const GElf_Phdr *elf_file_program_header(const ElfFile *file, uint32_t type)
{
    for (size_t i = 0; i < file->program_header_count; i++)
        if (file->program_headers[i].p_type == type)
            return &file->program_headers[i];
    return NULL;
}

bool elf_file_dynamic_value(const ElfFile *file, int64_t tag, uint64_t *value)
{
    const GElf_Phdr *header = elf_file_program_header(file, PT_DYNAMIC);
    if (!header)
        return false;
    Reader entries = contents_at(file, header->p_offset, header->p_filesz, header->p_vaddr);
    Elf64_Dyn entry;
    while (reader_copy(&entries, &entry, sizeof entry) && entry.d_tag != DT_NULL) {
        if (entry.d_tag == tag) {
            *value = entry.d_un.d_val;
            return true;
        }
    }
    return false;
}

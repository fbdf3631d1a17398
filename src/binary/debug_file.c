#include "binary/debug_file.h"

#include <fcntl.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define CRC32_POLYNOMIAL 0xedb88320U

static ElfFile *open_candidate(const char *path)
{
    /* The name comes from the target's file, and opening a pipe or a device could block. */
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd < 0 ? NULL : elf_file_open(fd, path, NULL);
}

static uint32_t crc32_of(Reader contents)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < G_N_ELEMENTS(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? CRC32_POLYNOMIAL : 0);
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < contents.left; i++)
        crc = crc >> 8 ^ table[(uint8_t)crc ^ contents.bytes[i]];
    return ~crc;
}

static ElfFile *find_by_build_id(const ElfFile *file, const char *root)
{
    if (!file->build_id)
        return NULL;
    g_autofree char *path =
        g_strdup_printf("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, file->build_id, file->build_id + 2);
    g_autoptr(ElfFile) candidate = open_candidate(path);
    return candidate && g_strcmp0(candidate->build_id, file->build_id) == 0 ? g_steal_pointer(&candidate) : NULL;
}

/* Build ids settle it without reading the whole file. */
static bool is_same_build(const ElfFile *file, const ElfFile *candidate, uint32_t crc)
{
    if (file->build_id && candidate->build_id)
        return g_str_equal(file->build_id, candidate->build_id);
    return crc32_of(candidate->contents) == crc;
}

static ElfFile *find_by_link(const ElfFile *file, const char *root, const char *path)
{
    const Section *section = elf_file_section(file, ".gnu_debuglink");
    if (!section)
        return NULL;
    Reader link = section->contents;
    const char *name = reader_string(&link);
    reader_take(&link, -(strlen(name) + 1) % sizeof(uint32_t));
    uint32_t crc = (uint32_t)reader_unsigned(&link, sizeof crc);
    if (link.failed)
        return NULL;

    static const struct {
        const char *root;
        const char *subfolder;
    } places[] = {{"", ""}, {"", ".debug"}, {DEBUG_ROOT, ""}};
    g_autofree char *folder = g_path_get_dirname(path);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *place = g_build_filename(root, places[i].root, folder, places[i].subfolder, name, NULL);
        g_autoptr(ElfFile) candidate = open_candidate(place);
        /* A link may bear the module's own name, and then the first place holds the module itself. */
        if (candidate && !elf_file_section(candidate, ".gnu_debuglink") && is_same_build(file, candidate, crc))
            return g_steal_pointer(&candidate);
    }
    return NULL;
}

ElfFile *debug_file_find(const ElfFile *file, const char *root, const char *path)
{
    return find_by_build_id(file, root) ?: find_by_link(file, root, path);
}

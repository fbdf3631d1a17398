#include "target/lost_file.h"

#include "base/scoped.h"
#include "target/address_space.h"
#include "target/procfs.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

enum {
    MOST_PROGRAM_HEADERS = 64,
    PIECE_BYTES = 1 << 16,
};

#define MOST_FILE_BYTES (UINT64_C(1) << 31)

typedef struct {
    int memory_fd;
    int copy_fd;
    uint64_t bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_PROGRAM_HEADERS];
} Rebuild;

/* Where the file's first byte is mapped, or 0. */
static uint64_t find_start(pid_t pid, const MappedFile *file)
{
    g_autofree char *maps = procfs_read(pid, pid, "maps");
    MapEntry entry;
    for (char *rest = maps; map_entry_parse(&rest, &entry);)
        if (entry.file.inode == file->inode && entry.file.device == file->device && entry.file_offset == 0)
            return entry.addrs.start;
    return 0;
}

static bool read_headers(Rebuild *rebuild, uint64_t start)
{
    Elf64_Ehdr *header = &rebuild->header;
    if (pread(rebuild->memory_fd, header, sizeof *header, (off_t)start) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MOST_PROGRAM_HEADERS)
        return false;
    ssize_t size = (ssize_t)(header->e_phnum * sizeof(Elf64_Phdr));
    if (pread(rebuild->memory_fd, rebuild->segments, (size_t)size, (off_t)(start + header->e_phoff)) != size)
        return false;
    for (int i = header->e_phnum; i-- > 0;)
        if (rebuild->segments[i].p_type == PT_LOAD)
            rebuild->bias = start - (rebuild->segments[i].p_vaddr - rebuild->segments[i].p_offset);
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0; /* no loader maps the sections' headers */
    return true;
}

static bool copy_segment(const Rebuild *rebuild, const Elf64_Phdr *segment)
{
    if (segment->p_offset > MOST_FILE_BYTES || segment->p_filesz > MOST_FILE_BYTES)
        return false;
    g_autofree uint8_t *piece = g_malloc(PIECE_BYTES);
    for (uint64_t done = 0; done < segment->p_filesz; done += PIECE_BYTES) {
        ssize_t size = (ssize_t)MIN(PIECE_BYTES, segment->p_filesz - done);
        if (pread(rebuild->memory_fd, piece, (size_t)size, (off_t)(rebuild->bias + segment->p_vaddr + done)) != size ||
            pwrite(rebuild->copy_fd, piece, (size_t)size, (off_t)(segment->p_offset + done)) != size)
            return false;
    }
    return true;
}

/* glibc's loader has added the bias to these. */
static void restore_dynamic_addrs(const Rebuild *rebuild, const Elf64_Phdr *segment)
{
    Elf64_Dyn entry;
    for (off_t at = (off_t)segment->p_offset;
         pread(rebuild->copy_fd, &entry, sizeof entry, at) == sizeof entry && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        bool is_addr = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB || entry.d_tag == DT_HASH ||
                       entry.d_tag == DT_GNU_HASH;
        entry.d_un.d_ptr -= is_addr && entry.d_un.d_ptr >= rebuild->bias ? rebuild->bias : 0;
        if (pwrite(rebuild->copy_fd, &entry, sizeof entry, at) != sizeof entry)
            return;
    }
}

static bool copy_file(const Rebuild *rebuild)
{
    const Elf64_Phdr *end = rebuild->segments + rebuild->header.e_phnum;
    for (const Elf64_Phdr *segment = rebuild->segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD && !copy_segment(rebuild, segment))
            return false;
    for (const Elf64_Phdr *segment = rebuild->segments; segment < end; segment++)
        if (segment->p_type == PT_DYNAMIC)
            restore_dynamic_addrs(rebuild, segment);
    return pwrite(rebuild->copy_fd, &rebuild->header, sizeof rebuild->header, 0) == sizeof rebuild->header;
}

Module *lost_file_open(pid_t pid, const MappedFile *file, const char *path, GError **error)
{
    scoped_fd memory_fd = procfs_open(pid, pid, "mem", O_RDONLY);
    scoped_fd copy_fd = memfd_create("lost file", MFD_CLOEXEC);
    Rebuild rebuild = {memory_fd, copy_fd, .bias = 0};
    if (read_headers(&rebuild, find_start(pid, file)) && copy_file(&rebuild))
        return module_open(fcntl(copy_fd, F_DUPFD_CLOEXEC, 0), path, error);
    fail(error, SONDE_ERROR_FAILED, "the file is unreadable, or was deleted or replaced, so its code has no names");
    return NULL;
}

#include "base/scoped.h"
#include "binary/debug_file.h"
#include "binary/module_private.h"

#include <sys/mman.h>

static void load_segments(Module *module)
{
    const ElfFile *file = module->file;
    for (size_t i = 0; i < file->program_header_count; i++) {
        const GElf_Phdr *header = &file->program_headers[i];
        uint64_t memory_end;
        if (header->p_type != PT_LOAD || !g_uint64_checked_add(&memory_end, header->p_vaddr, header->p_memsz))
            continue;
        Reader held = reader_from(file->contents, header->p_offset);
        uint64_t size = MIN(held.left, MIN(header->p_filesz, header->p_memsz));
        Segment segment = {
            .addrs = {header->p_vaddr, header->p_vaddr + size},
            .memory_end = memory_end,
            .bytes = held.bytes,
            .executable = header->p_flags & PF_X,
        };
        g_array_append_val(module->segments, segment);
    }
}

static Module *module_new(ElfFile *file, const char *path, GError **error)
{
    if (!file)
        return NULL;
    g_autoptr(Module) module = g_new0(Module, 1);
    module->file = file;
    module->root_fd = -1;
    module->path = g_strdup(path);
    module->name = g_path_get_basename(path);
    module->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    module->is_go = elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
    load_segments(module);
    if (module->segments->len == 0) {
        fail(error, SONDE_ERROR_FORMAT, "%s has nothing to load: it is damaged, or not a program or library", path);
        return NULL;
    }
    return g_steal_pointer(&module);
}

Module *module_open(int fd, const char *path, GError **error)
{
    return module_new(elf_file_open(fd, path, error), path, error);
}

Module *module_open_image(const void *image, size_t size, const char *name, GError **error)
{
    return module_new(elf_file_open_image(image, size, name, error), name, error);
}

Module *module_hold(Module *module)
{
    if (module)
        module->holders++;
    return module;
}

bool module_is_held(const Module *module)
{
    return module->holders > 0;
}

/* Where libelf could not map the file it has a copy, which is not aligned to a page, and so is left alone. */
static void shed_pages(const ElfFile *file)
{
    if (file && !file->image)
        madvise((void *)file->contents.bytes, file->contents.left, MADV_DONTNEED);
}

void module_shed_pages(const Module *module)
{
    shed_pages(module->file);
    shed_pages(module->debug_file);
}

void module_shed_rules(Module *module)
{
    g_clear_pointer(&module->rules, rule_cache_free);
}

void module_free(Module *module)
{
    if (!module || module->holders-- > 0)
        return;
    g_clear_pointer(&module->variable_index, variable_index_free);
    g_clear_pointer(&module->source, source_index_free);
    g_clear_pointer(&module->rules, rule_cache_free);
    g_clear_pointer(&module->functions, function_index_free);
    g_clear_pointer(&module->ways_out, g_hash_table_unref);
    g_clear_pointer(&module->variables, g_array_unref);
    fd_close(&module->root_fd);
    elf_file_free(module->debug_file);
    elf_file_free(module->file);
    g_array_unref(module->segments);
    g_free(module->name);
    g_free(module->path);
    g_free(module);
}

void module_set_root(Module *module, int root_fd)
{
    module->root_fd = root_fd;
}

const char *module_path(const Module *module)
{
    return module->path;
}

const char *module_name(const Module *module)
{
    return module->name;
}

const char *module_build_id(const Module *module)
{
    return module->file->build_id;
}

uint64_t module_entry_addr(const Module *module)
{
    return module->file->header.e_entry;
}

bool module_is_native(const Module *module)
{
    return module->file->header.e_machine == CPU_ELF_MACHINE;
}

bool module_is_fixed(const Module *module)
{
    return module->file->header.e_type == ET_EXEC;
}

bool module_is_libc(Module *module)
{
    if (!module->libc_sought)
        module->is_libc = module_function_named(module, "__libc_start_main") != NULL;
    module->libc_sought = true;
    return module->is_libc;
}

bool module_is_go(const Module *module)
{
    return module->is_go;
}

bool module_has_section(Module *module, const char *name)
{
    return elf_file_section(module->file, name) != NULL;
}

bool module_has_text_relocations(Module *module)
{
    uint64_t value;
    return elf_file_dynamic_value(module->file, DT_TEXTREL, &value) ||
           (elf_file_dynamic_value(module->file, DT_FLAGS, &value) && (value & DF_TEXTREL));
}

const Segment *module_segments(const Module *module, size_t *count)
{
    *count = module->segments->len;
    return (const Segment *)module->segments->data;
}

size_t module_code_bytes(const Module *module)
{
    size_t bytes = 0;
    EACH_ITEM (Segment, segment, module->segments)
        bytes += segment->executable ? range_size(segment->addrs) : 0;
    return bytes;
}

Reader module_reader(const Module *module, uint64_t addr)
{
    EACH_ITEM (Segment, segment, module->segments)
        if (range_holds(segment->addrs, addr))
            return (Reader){segment->bytes + (addr - segment->addrs.start), segment->addrs.end - addr, addr, false};
    return (Reader){.failed = true};
}

const uint8_t *module_bytes(const Module *module, uint64_t addr, size_t *available)
{
    Reader reader = module_reader(module, addr);
    *available = reader.left;
    return reader.bytes;
}

bool module_decode_at(const Module *module, uint64_t addr, Instruction *instruction)
{
    Reader code = module_reader(module, addr);
    return code.bytes && instruction_decode(code.bytes, code.left, addr, instruction);
}

static const uint8_t *code_of_module(const void *module, uint64_t addr, size_t *available)
{
    return module ? module_bytes(module, addr, available) : NULL;
}

CodePlace module_code_at(const Module *module, uint64_t addr)
{
    return (CodePlace){code_of_module, module, addr};
}

uint8_t *module_copy_bytes(const Module *module, const uint8_t *bytes, size_t size)
{
    uint8_t *copy = g_malloc(size);
    const ElfFile *file = module->file;
    if (size > 0 && (file->image || pread(file->fd, copy, size, bytes - file->contents.bytes) != (ssize_t)size))
        memcpy(copy, bytes, size);
    return copy;
}

void module_copy_code_page(const Module *module, uint64_t addr, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    for (size_t i = module->file->program_header_count; i-- > 0;) {
        const GElf_Phdr *header = &module->file->program_headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_X) || header->p_vaddr > addr)
            continue;
        Reader held = reader_from(module->file->contents, header->p_offset + (addr - header->p_vaddr));
        reader_copy(&held, bytes, MIN(size, held.left));
        return;
    }
}

/* lld and mold pack segments into shared file pages, so an offset alone is ambiguous. Of two executable segments in
 * one page the later wins, because a mapping starts where its segment does. */
bool module_addr_of_code_offset(const Module *module, uint64_t file_offset, uint64_t *addr)
{
    for (size_t i = module->file->program_header_count; i-- > 0;) {
        const GElf_Phdr *header = &module->file->program_headers[i];
        Range mapped = {header->p_offset - header->p_offset % (uint64_t)getpagesize(),
                        header->p_offset + header->p_filesz};
        if (header->p_type == PT_LOAD && (header->p_flags & PF_X) && range_holds(mapped, file_offset)) {
            *addr = header->p_vaddr - header->p_offset + file_offset;
            return true;
        }
    }
    return false;
}

static bool holds_section(const ElfFile *file, const char *name)
{
    const Section *section = file ? elf_file_section(file, name) : NULL;
    return section && reader_has_more(&section->contents);
}

const ElfFile *module_file_with(Module *module, const char *section_name)
{
    if (holds_section(module->file, section_name))
        return module->file;
    if (!module->debug_file_sought) {
        module->debug_file_sought = true;
        g_autofree char *root = g_strdup_printf("/proc/self/fd/%d", module->root_fd);
        module->debug_file = module->root_fd >= 0 ? debug_file_find(module->file, root, module->path) : NULL;
        module->debug_file = module->debug_file ?: debug_file_find(module->file, "", module->path);
    }
    return holds_section(module->debug_file, section_name) ? module->debug_file : NULL;
}

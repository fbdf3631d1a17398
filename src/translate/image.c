#include "translate/image.h"

#include "arch/x86_64/linking.h"
#include "translate/store.h"

#include <string.h>

enum {
    RUNTIME,
    DECODER,
    OBJECT_COUNT,
    OBJECT_BYTES = IMAGE_BYTES / OBJECT_COUNT,
    WORD_BITS = 64,
};

/* Both files are sonde's own code, and so are taken to be well formed. */
typedef struct {
    const uint8_t *file;
    const Elf64_Ehdr *header;
    const Elf64_Shdr *sections;
    uint8_t *loaded;
    uint64_t base_addr;
} Object;

static Object object_at(const void *file, uint8_t *image, size_t index)
{
    const Elf64_Ehdr *header = file;
    return (Object){file, header, (const Elf64_Shdr *)((const uint8_t *)file + header->e_shoff),
                    image + index * OBJECT_BYTES, IMAGE_ADDR + index * OBJECT_BYTES};
}

static bool object_load(const Object *object, GError **error)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(object->file + object->header->e_phoff);
    for (const Elf64_Phdr *segment = segments; segment < segments + object->header->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr + segment->p_memsz > OBJECT_BYTES)
            return fail(error, SONDE_ERROR_FAILED, "this build of Zydis is too large for the translator; use another");
        memcpy(object->loaded + segment->p_vaddr, object->file + segment->p_offset, segment->p_filesz);
    }
    return true;
}

static const char *symbol_name(const Object *object, const Elf64_Shdr *table, const Elf64_Sym *symbol)
{
    return (const char *)object->file + object->sections[table->sh_link].sh_offset + symbol->st_name;
}

static uint64_t object_find(const Object *object, const char *name)
{
    for (const Elf64_Shdr *table = object->sections; table < object->sections + object->header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const Elf64_Sym *)(object->file + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols; i++)
            if (symbols[i].st_shndx != SHN_UNDEF && g_str_equal(symbol_name(object, table, &symbols[i]), name))
                return object->base_addr + symbols[i].st_value;
    }
    return 0;
}

/* Zydis also names parts of libc for its formatter and its assertions, which the runtime never reaches. */
static uint64_t resolve(const Object *objects, const Object *user, const Elf64_Shdr *table, size_t index)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)(user->file + table->sh_offset) + index;
    if (symbol->st_shndx != SHN_UNDEF)
        return user->base_addr + symbol->st_value;
    const char *name = symbol_name(user, table, symbol);
    return object_find(&objects[RUNTIME], name)
               ?: object_find(&objects[DECODER], name) ?: object_find(&objects[RUNTIME], "runtime_missing");
}

static bool apply_listed(const Object *objects, const Object *object, const Elf64_Shdr *list, GError **error)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)(object->file + list->sh_offset);
    for (const Elf64_Rela *at = relocations; at < relocations + list->sh_size / sizeof *at; at++) {
        if (!relocation_is_plain_address(ELF64_R_TYPE(at->r_info)))
            return fail(error, SONDE_ERROR_FAILED,
                        "this build of Zydis has a relocation of type %u, which the translator can't load; use another",
                        (unsigned)ELF64_R_TYPE(at->r_info));
        size_t symbol = ELF64_R_SYM(at->r_info);
        uint64_t addr = symbol ? resolve(objects, object, &object->sections[list->sh_link], symbol) : object->base_addr;
        addr += (uint64_t)at->r_addend;
        memcpy(object->loaded + at->r_offset, &addr, sizeof addr);
    }
    return true;
}

/* An even word is a place. An odd one is a bitmap of the places after that. */
static void apply_packed(const Object *object, const Elf64_Shdr *list)
{
    const uint64_t *words = (const uint64_t *)(object->file + list->sh_offset);
    uint64_t *next = (uint64_t *)object->loaded;
    for (const uint64_t *word = words; word < words + list->sh_size / sizeof *word; word++) {
        if (*word % 2 == 0) {
            next = (uint64_t *)(object->loaded + *word);
            *next++ += object->base_addr;
            continue;
        }
        for (unsigned bit = 1; bit < WORD_BITS; bit++, next++)
            if (*word >> bit & 1)
                *next += object->base_addr;
    }
}

static bool object_relocate(const Object *objects, const Object *object, GError **error)
{
    for (const Elf64_Shdr *list = object->sections; list < object->sections + object->header->e_shnum; list++) {
        if (list->sh_type == SHT_RELR)
            apply_packed(object, list);
        else if (list->sh_type == SHT_RELA && !apply_listed(objects, object, list, error))
            return false;
    }
    return true;
}

bool image_link(GBytes *runtime, uint8_t *image, uint64_t *entry_addr, GError **error)
{
    g_autoptr(GMappedFile) decoder = g_mapped_file_new(decoder_library_path(), FALSE, error);
    if (!decoder)
        return false;
    const Object objects[OBJECT_COUNT] = {object_at(g_bytes_get_data(runtime, NULL), image, RUNTIME),
                                          object_at(g_mapped_file_get_contents(decoder), image, DECODER)};
    for (const Object *object = objects; object < objects + OBJECT_COUNT; object++)
        if (!object_load(object, error) || !object_relocate(objects, object, error))
            return false;
    *entry_addr = object_find(&objects[RUNTIME], "runtime_entry");
    return true;
}

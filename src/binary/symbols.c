#include "binary/symbols.h"

#include "binary/by_addr.h"
#include "binary/module_private.h"

typedef struct {
    Reader entries;
    Reader names;
} SymbolTable;

static SymbolTable table_in_section(const ElfFile *file, uint32_t type)
{
    const Section *section = file ? elf_file_section_of_type(file, type) : NULL;
    if (!section || section->header.sh_link >= file->section_count)
        return (SymbolTable){0};
    return (SymbolTable){section->contents, file->sections[section->header.sh_link].contents};
}

/* A GNU hash table doesn't state how many symbols there are: the last one ends the chain that starts highest. */
static uint64_t count_in_gnu_hash(Reader hash)
{
    struct {
        uint32_t bucket_count, first_hashed, bloom_words, bloom_shift;
    } header;
    reader_copy(&hash, &header, sizeof header);
    reader_take(&hash, header.bloom_words * sizeof(uint64_t));
    uint64_t last = 0;
    for (Reader buckets = reader_take(&hash, header.bucket_count * sizeof(uint32_t)); reader_has_more(&buckets);) {
        uint64_t chain_start = reader_unsigned(&buckets, sizeof(uint32_t));
        last = MAX(last, chain_start);
    }
    if (last < header.first_hashed)
        return header.first_hashed;
    reader_take(&hash, (last - header.first_hashed) * sizeof(uint32_t));
    while (reader_has_more(&hash) && !(reader_unsigned(&hash, sizeof(uint32_t)) & 1))
        last++;
    return last + 1;
}

static Reader dynamic_reader(const Module *module, int64_t tag)
{
    uint64_t addr;
    return elf_file_dynamic_value(module->file, tag, &addr) ? module_reader(module, addr) : (Reader){.failed = true};
}

static uint64_t count_dynamic_symbols(const Module *module)
{
    Reader hash = reader_from(dynamic_reader(module, DT_HASH), sizeof(uint32_t));
    uint64_t chain_count = reader_unsigned(&hash, sizeof(uint32_t));
    return hash.failed ? count_in_gnu_hash(dynamic_reader(module, DT_GNU_HASH)) : chain_count;
}

/* Found as the loader finds it, since a program runs without section headers. */
static SymbolTable dynamic_table(const Module *module)
{
    uint64_t names_size = 0;
    elf_file_dynamic_value(module->file, DT_STRSZ, &names_size);
    Reader entries = dynamic_reader(module, DT_SYMTAB);
    Reader names = dynamic_reader(module, DT_STRTAB);
    return (SymbolTable){reader_take(&entries, count_dynamic_symbols(module) * sizeof(Elf64_Sym)),
                         reader_take(&names, names_size)};
}

static bool may_name_code(const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && entry->st_name != 0 &&
           entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && entry->st_size <= UINT32_MAX;
}

/* Writes the symbols from `next` on, and returns where they end. It reads no name: most are never wanted. */
static Symbol *read_table(SymbolTable table, Symbol *next)
{
    Reader last_byte = reader_from(table.names, table.names.left - 1);
    if (reader_unsigned(&last_byte, 1) != '\0')
        return next;
    uint32_t source_file = 0;
    Elf64_Sym entry;
    while (reader_copy(&table.entries, &entry, sizeof entry)) {
        source_file += ELF64_ST_TYPE(entry.st_info) == STT_FILE;
        if (!may_name_code(&entry) || entry.st_name >= table.names.left)
            continue;
        *next++ = (Symbol){
            .addr = entry.st_value,
            .name = (const char *)table.names.bytes + entry.st_name,
            .size = (uint32_t)entry.st_size,
            .source_file = ELF64_ST_BIND(entry.st_info) == STB_LOCAL ? source_file : 0,
            .type = ELF64_ST_TYPE(entry.st_info),
            .binding = ELF64_ST_BIND(entry.st_info),
        };
    }
    return next;
}

GArray *symbols_load(Module *module)
{
    SymbolTable full = table_in_section(module_file_with(module, ".symtab"), SHT_SYMTAB);
    SymbolTable dynamic = dynamic_table(module);
    GArray *symbols = g_array_sized_new(FALSE, FALSE, sizeof(Symbol), 1);
    g_array_set_size(symbols, (guint)((full.entries.left + dynamic.entries.left) / sizeof(Elf64_Sym)));
    Symbol *first = (Symbol *)symbols->data;
    g_array_set_size(symbols, (guint)(read_table(dynamic, read_table(full, first)) - first));
    by_addr_sort(symbols);
    return symbols;
}

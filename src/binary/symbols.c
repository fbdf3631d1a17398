#include "binary/symbols.h"

#include "arch/cpu.h"
#include "binary/by_addr.h"
#include "binary/demangle.h"
#include "binary/module_private.h"

/* Up to this size it is one lock or condition variable, whichever of its words is waited on. */
enum {
    SMALL_VARIABLE_BYTES = 64
};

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

static bool is_wanted(const Elf64_Sym *entry, bool wants_variables)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    bool may_name_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    return (wants_variables ? type == STT_OBJECT : may_name_code) && entry->st_name != 0 &&
           entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && entry->st_size <= UINT32_MAX;
}

/* AArch64's assemblers mark where code and data begin, with $x and $d. */
static bool is_mapping_symbol(const Elf64_Sym *entry, Reader names)
{
    const char *name = (const char *)names.bytes + entry->st_name;
    return entry->st_info == ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) && name[0] == '$' &&
           (name[1] == 'x' || name[1] == 'd') && (name[2] == '\0' || name[2] == '.');
}

/* Writes the symbols from `next` on, and returns where they end. It reads few names: most are never wanted. */
static Symbol *read_table(SymbolTable table, bool wants_variables, Symbol *next)
{
    Reader last_byte = reader_from(table.names, table.names.left - 1);
    if (reader_unsigned(&last_byte, 1) != '\0')
        return next;
    uint32_t source_file = 0;
    Elf64_Sym entry;
    while (reader_copy(&table.entries, &entry, sizeof entry)) {
        source_file += ELF64_ST_TYPE(entry.st_info) == STT_FILE;
        if (!is_wanted(&entry, wants_variables) || entry.st_name >= table.names.left ||
            is_mapping_symbol(&entry, table.names))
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

static GArray *read_tables(Module *module, bool wants_variables)
{
    SymbolTable full = table_in_section(module_file_with(module, ".symtab"), SHT_SYMTAB);
    SymbolTable dynamic = dynamic_table(module);
    GArray *symbols = g_array_sized_new(FALSE, FALSE, sizeof(Symbol), 1);
    g_array_set_size(symbols, (guint)((full.entries.left + dynamic.entries.left) / sizeof(Elf64_Sym)));
    Symbol *first = (Symbol *)symbols->data;
    g_array_set_size(symbols,
                     (guint)(read_table(dynamic, wants_variables, read_table(full, wants_variables, first)) - first));
    if (!wants_variables && !reader_has_more(&full.entries))
        go_symbols_append(module, symbols);
    by_addr_sort(symbols);
    return symbols;
}

GArray *symbols_load(Module *module)
{
    return read_tables(module, false);
}

static void read_imports(const Module *module, int64_t table_tag, int64_t size_tag, GArray *imports)
{
    SymbolTable table = {dynamic_reader(module, DT_SYMTAB), dynamic_reader(module, DT_STRTAB)};
    uint64_t size = 0;
    elf_file_dynamic_value(module->file, size_tag, &size);
    Reader rest = dynamic_reader(module, table_tag);
    Elf64_Rela relocation;
    for (Reader relocations = reader_take(&rest, size); reader_copy(&relocations, &relocation, sizeof relocation);) {
        Reader entry = reader_from(table.entries, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
        Elf64_Sym symbol;
        unsigned type = ELF64_R_TYPE(relocation.r_info);
        if ((type != RELOCATION_GLOBAL_DATA && type != RELOCATION_JUMP_SLOT) ||
            !reader_copy(&entry, &symbol, sizeof symbol))
            continue;
        Reader name = reader_from(table.names, symbol.st_name);
        bool is_own = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
                      ELF64_ST_BIND(symbol.st_info) != STB_WEAK;
        Import import = {relocation.r_offset, reader_string(&name), is_own ? symbol.st_value : 0};
        g_array_append_val(imports, import);
    }
}

GArray *imports_load(const Module *module)
{
    GArray *imports = g_array_new(FALSE, FALSE, sizeof(Import));
    read_imports(module, DT_JMPREL, DT_PLTRELSZ, imports);
    read_imports(module, DT_RELA, DT_RELASZ, imports);
    by_addr_sort(imports);
    return imports;
}

const Symbol *variable_symbol_at(Module *module, uint64_t addr)
{
    module->variables = module->variables ?: read_tables(module, true);
    size_t count = by_addr_count_up_to(module->variables, addr);
    const Symbol *variable = count ? &g_array_index(module->variables, Symbol, count - 1) : NULL;
    return variable && addr - variable->addr < variable->size ? variable : NULL;
}

char *module_variable_name(Module *module, uint64_t addr)
{
    const Symbol *variable = variable_symbol_at(module, addr);
    if (!variable)
        return NULL;
    g_autofree char *symbol = symbol_without_version(variable);
    g_autofree char *name = demangle_bare(symbol);
    if (variable->size <= SMALL_VARIABLE_BYTES || addr == variable->addr)
        return g_steal_pointer(&name);
    return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", name, addr - variable->addr);
}

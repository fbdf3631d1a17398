/* The table is pcHeader and what follows it, in runtime/symtab.go, as Go 1.18 and later write it. */
#include "binary/module_private.h"
#include "binary/symbols.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

typedef struct {
    uint32_t magic;
    uint8_t padding[2], instruction_quantum, pointer_bytes;
    uint64_t function_count, file_count;
    uint64_t text_addr;
    uint64_t names_offset, units_offset, files_offset, lines_offset, functions_offset;
} Header;

typedef struct {
    uint32_t entry_offset;
    uint32_t details_offset; /* of its entry again, and then of its name's offset */
} Entry;

void go_symbols_append(const Module *module, GArray *symbols)
{
    const Section *section =
        elf_file_section(module->file, ".gopclntab") ?: elf_file_section(module->file, ".data.rel.ro.gopclntab");
    const Section *text = elf_file_section(module->file, ".text");
    Reader table = section ? section->contents : (Reader){0};
    Reader start = table;
    Header header;
    if (!text || !reader_copy(&start, &header, sizeof header) ||
        (header.magic != MAGIC_OF_1_18 && header.magic != MAGIC_OF_1_20))
        return;
    Reader functions = reader_from(table, header.functions_offset);
    Reader entries = functions;
    Entry entry;
    Entry next;
    reader_copy(&entries, &entry, sizeof entry);
    for (uint64_t i = 0; i < header.function_count && reader_copy(&entries, &next, sizeof next); i++, entry = next) {
        Reader details = reader_from(functions, (uint64_t)entry.details_offset + sizeof(uint32_t));
        Reader name = reader_from(reader_from(table, header.names_offset), reader_unsigned(&details, sizeof(uint32_t)));
        Symbol symbol = {
            .addr = (header.text_addr ?: text->header.sh_addr) + entry.entry_offset,
            .name = reader_string(&name),
            .size = next.entry_offset - entry.entry_offset,
            .type = STT_FUNC,
            .binding = STB_GLOBAL,
        };
        if (*symbol.name && next.entry_offset > entry.entry_offset)
            g_array_append_val(symbols, symbol);
    }
}

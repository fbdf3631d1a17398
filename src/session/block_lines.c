#include "session/block_lines.h"

#include "arch/instruction.h"
#include "profile/draft_rows.h"
#include "session/catalog.h"

typedef struct {
    Counts *counts;
    Module *module;
    FunctionId function;
    SourceFrame last_frame; /* most instructions have the line of the one before */
    LineId last_line;
} Finder;

static LineId line_at(Finder *finder, uint64_t addr)
{
    SourceFrame frame;
    if (!source_innermost_at(finder->module, addr, &frame))
        return 0;
    const SourceFrame *last = &finder->last_frame;
    if (frame.line != last->line || frame.file != last->file || frame.function != last->function) {
        finder->last_frame = frame;
        finder->last_line =
            counts_line(finder->counts, &(LineRow){finder->function, frame.line, frame.file, frame.function});
    }
    return finder->last_line;
}

static unsigned add_lines_of_block(Finder *finder, BlockId id, uint64_t addr)
{
    const StaticBlock *block = counts_block(finder->counts, id);
    const uint8_t *code = counts_code(finder->counts, block);
    unsigned found = 0;
    Instruction instruction;
    for (uint32_t at = 0, left = block->instructions;
         left > 0 && instruction_decode(code + at, block->size - at, addr + at, &instruction);
         at += instruction.length, left--) {
        LineId line = line_at(finder, instruction.addr);
        counts_add_run(finder->counts, id, (LineRun){line, 1, instruction.length});
        found += line != 0;
    }
    return found;
}

unsigned block_lines_add(Draft *draft, ModuleFinder *module_of, const void *data)
{
    unsigned found = 0;
    for (BlockId id = 1; id <= draft->counts->blocks->len; id++) {
        const StaticBlock *block = counts_block(draft->counts, id);
        uint64_t addr = draft_function_row(draft, block->function)->entry_addr + block->offset;
        Module *module = block->run_count == 0 ? module_of(block->function, data) : NULL;
        if (module && module_is_native(module) && source_covers(module, addr))
            found += add_lines_of_block(&(Finder){draft->counts, module, .function = block->function}, id, addr);
    }
    return found;
}

static Module *module_in_catalog(FunctionId id, const void *catalog)
{
    const Function *function = catalog_function(catalog, id);
    return function ? function->module : NULL;
}

void catalog_add_block_lines(Catalog *catalog)
{
    block_lines_add(catalog_draft(catalog), module_in_catalog, catalog);
}

#include "report/code_map.h"

static uint32_t function_of_block(uint32_t block, const void *counts)
{
    return counts_block(counts, block)->function;
}

CodeMap code_map_read(Profile *profile)
{
    const Counts *counts = count_reader_code(profile_counts(profile));
    guint functions = count_reader_function_names(profile_counts(profile))->len;
    return (CodeMap){counts, grouping_make(counts->blocks->len, functions, function_of_block, counts)};
}

void code_map_clear(CodeMap *map)
{
    grouping_clear(&map->blocks);
}

LineId code_map_line_at(const CodeMap *map, Place place)
{
    Group blocks = grouping_find(&map->blocks, place.function);
    for (uint32_t i = 0; i < blocks.count; i++) {
        const StaticBlock *block = counts_block(map->counts, blocks.members[i]);
        uint32_t distance = (uint32_t)place.offset - (uint32_t)block->offset;
        if (distance < block->size)
            return counts_line_in_block(map->counts, block, distance);
    }
    return 0;
}

void code_map_describe_line(const CodeMap *map, LineId line, json_t *row, const char *file_key, const char *line_key)
{
    const LineRow *source = counts_line_row(map->counts, line);
    json_object_set_new(row, file_key, document_string(source ? source->file : NULL));
    json_object_set_new(row, line_key, source && source->line ? json_integer(source->line) : json_null());
}

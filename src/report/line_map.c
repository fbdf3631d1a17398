#include "report/line_map.h"

#include "base/keys.h"
#include "base/scoped.h"

static void read_sampled_lines(LineMap *map)
{
    map->lines = g_array_new(FALSE, FALSE, sizeof(LineRow));
    g_autoptr(Query) query = profile_query(
        map->profile, "SELECT function_id, offset, line, file FROM locations WHERE depth = 0 AND file IS NOT NULL");
    while (profile_next_row(map->profile, query)) {
        LineRow row = {(FunctionId)column_count(query, 0), (int)column_count(query, 2),
                       .file = g_string_chunk_insert_const(map->files, column_text(query, 3))};
        g_array_append_val(map->lines, row);
        g_hash_table_insert(map->by_place, place_to_key((Place){row.function, sqlite3_column_int(query, 1)}),
                            GUINT_TO_POINTER(map->lines->len + 1));
    }
}

LineMap line_map_read(Profile *profile)
{
    LineMap map = {profile, .files = g_string_chunk_new(1 << 12), g_hash_table_new(pair_hash, NULL)};
    if (profile_is_counted(profile)) {
        map.code = code_map_read(profile);
        map.lines = g_array_ref(map.code.counts->lines);
    } else {
        read_sampled_lines(&map);
    }
    return map;
}

void line_map_clear(LineMap *map)
{
    code_map_clear(&map->code);
    g_array_unref(map->lines);
    g_string_chunk_free(map->files);
    g_hash_table_unref(map->by_place);
}

LineId line_map_at(const LineMap *map, Place place)
{
    LineId known = GPOINTER_TO_UINT(g_hash_table_lookup(map->by_place, place_to_key(place)));
    if (!known && map->code.counts) {
        known = code_map_line_at(&map->code, place) + 1;
        g_hash_table_insert(map->by_place, place_to_key(place), GUINT_TO_POINTER(known));
    }
    return known ? known - 1 : 0;
}

static void visit_sampled(const LineMap *map, const Stacks *stacks, LeafVisitor *visit, void *data)
{
    g_autoptr(Query) query =
        profile_query(map->profile, "SELECT context, offset, count(*), sum(weight_ns * (state = 'running')),"
                                    " sum(weight_ns * (state != 'running')) FROM samples GROUP BY context, offset");
    while (profile_next_row(map->profile, query)) {
        uint64_t id = column_count(query, 0);
        if (id == 0 || id > stacks_last(stacks)) {
            profile_mark_damaged(map->profile, "a sample has no context");
            return;
        }
        Place place = {stacks_at(stacks, (StackId)id)->key.function, sqlite3_column_int(query, 1)};
        visit(&(Leaf){(StackId)id,
                      line_map_at(map, place),
                      column_count(query, 2),
                      {column_count(query, 3), column_count(query, 4)}},
              data);
    }
}

/* One context's instructions by line. */
typedef struct {
    uint64_t *instructions;
    GArray *touched; /* the lines that have some */
} Tally;

static void tally_add(const Tally *tally, LineId line, uint64_t instructions)
{
    if (instructions > 0 && tally->instructions[line] == 0)
        g_array_append_val(tally->touched, line);
    tally->instructions[line] += instructions;
}

static void tally_add_block(const Tally *tally, const Counts *counts, BlockCount ran)
{
    const StaticBlock *block = counts_block(counts, ran.block);
    uint32_t left = block->instructions;
    for (uint32_t i = 0; i < block->run_count; i++) {
        const LineRun *run = counts_run(counts, block, i);
        tally_add(tally, run->line, ran.count * run->instructions);
        left -= run->instructions;
    }
    tally_add(tally, 0, ran.count * left);
}

static void visit_counted(const LineMap *map, const Stacks *stacks, LeafVisitor *visit, void *data)
{
    g_autofree uint64_t *instructions = g_new0(uint64_t, map->lines->len + 1);
    g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(LineId));
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        BlockCursor cursor = count_reader_blocks_of(profile_counts(map->profile), id);
        while (block_cursor_next(&cursor))
            tally_add_block(&(Tally){instructions, touched}, map->code.counts, cursor.current);
        EACH_ITEM (LineId, line, touched) {
            visit(&(Leaf){id, *line, .weight.work = instructions[*line]}, data);
            instructions[*line] = 0;
        }
        g_array_set_size(touched, 0);
    }
}

void line_map_visit_leaves(const LineMap *map, const Stacks *stacks, LeafVisitor *visit, void *data)
{
    (stacks->counts ? visit_counted : visit_sampled)(map, stacks, visit, data);
}

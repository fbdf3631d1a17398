/* The source lines of a profile's code, and each context's weight by line, counted or sampled. It borrows the profile.
 */
#pragma once

#include "report/code_map.h"
#include "report/stacks.h"

typedef struct {
    Profile *profile;
    CodeMap code;  /* of counts */
    GArray *lines; /* LineRow. Of samples, several may be alike */
    GStringChunk *files;
    GHashTable *by_place; /* one more than the LineId, where that is known */
} LineMap;

LineMap line_map_read(Profile *profile);
void line_map_clear(LineMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LineMap, line_map_clear)

/* 0 if the instruction has none. */
LineId line_map_at(const LineMap *map, Place place);

/* NULL for 0. */
static inline const LineRow *line_map_row(const LineMap *map, LineId line)
{
    return line ? &g_array_index(map->lines, LineRow, line - 1) : NULL;
}

/* A part of a context's own weight. */
typedef struct {
    StackId stack;
    LineId line;
    uint64_t samples;
    Weight weight;
} Leaf;

typedef void LeafVisitor(const Leaf *leaf, void *data);

/* `stacks` is as it was read. The leaves add up to its whole weight. */
void line_map_visit_leaves(const LineMap *map, const Stacks *stacks, LeafVisitor *visit, void *data);

/* A profile's functions, by id, for work that is too large to go through SQL. Its text is foreign. */
#pragma once

#include "profile/draft.h"
#include "profile/reader.h"

typedef struct {
    const char *name, *module, *module_path, *build_id, *file; /* each is empty where it is unknown */
    int line;
    ModuleId module_id;
    bool is_system, is_bytecode;
    bool calls_are_exact, total_is_estimate;
    uint64_t calls;
    uint64_t self, total; /* instructions, or running time */
} FunctionFacts;

typedef struct {
    GArray *rows; /* FunctionFacts, after an empty one for id 0 */
    GStringChunk *strings;
} FunctionTable;

FunctionTable function_table_read(Profile *profile);
void function_table_clear(FunctionTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionTable, function_table_clear)

static inline FunctionId function_table_last(const FunctionTable *table)
{
    return table->rows->len - 1;
}

/* The empty one, for an id that no function has. */
static inline const FunctionFacts *function_table_at(const FunctionTable *table, uint64_t id)
{
    return &g_array_index(table->rows, FunctionFacts, id < table->rows->len ? id : 0);
}

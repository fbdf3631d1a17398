#include "profile/count_tables.h"

#include "profile/count_index.h"
#include "profile/value.h"

#define MODULE_NAME "sonde_counts"

enum {
    MAX_WAYS = 4,
    BY_OWN_ID = LOOKUP_COUNT, /* a Lookup that needs no index */
    FULL_SCAN = -1,
};

/* A way to find rows by one column, with about how many a value has in a large profile. */
typedef struct {
    int column;
    int lookup;
    int rows;
} Way;

typedef struct Cursor Cursor;

/* A table goes through members, which are contexts or edges. Each has any number of rows. */
typedef struct {
    const char *name;
    const char *declaration;
    bool has_edges; /* as members; otherwise the first column is the context, and a scan is in its order */
    int rows;
    Way ways[MAX_WAYS];                /* the best first */
    bool (*first_row)(Cursor *cursor); /* of the member; false if it has none */
    bool (*next_row)(Cursor *cursor);  /* NULL where a member has at most one */
    Value (*cell)(const Cursor *cursor, int column);
} TableKind;

typedef struct {
    Profile *profile;
    CountIndex *index;
} Source;

typedef struct {
    sqlite3_vtab base;
    const TableKind *kind;
    const Source *source;
} VirtualTable;

struct Cursor {
    sqlite3_vtab_cursor base;
    const TableKind *kind;
    const Source *source;
    const Counts *counts;
    const uint32_t *members; /* NULL where the positions are the members themselves */
    uint32_t position, end;
    uint32_t member;
    BlockCursor blocks;
};

static Value function_name(const Cursor *cursor, FunctionId function)
{
    return value_text(count_reader_function_names(profile_counts(cursor->source->profile))->pdata[function - 1]);
}

enum {
    CONTEXT_ID,
    CONTEXT_PARENT,
    CONTEXT_PROCESS,
    CONTEXT_THREAD,
    CONTEXT_FUNCTION,
    CONTEXT_SITE,
    CONTEXT_CALLS,
    CONTEXT_SAMPLES,
    CONTEXT_SELF_NS,
    CONTEXT_WAIT_NS,
    CONTEXT_SELF_INSTRUCTIONS,
    CONTEXT_FUNCTION_ID,
    CONTEXT_TOTAL_INSTRUCTIONS,
};

static bool context_first_row(G_GNUC_UNUSED Cursor *cursor)
{
    return true;
}

static Value context_cell(const Cursor *cursor, int column)
{
    const ContextRow *row = counts_context(cursor->counts, cursor->member);
    switch (column) {
    case CONTEXT_ID:
        return value_id(cursor->member);
    case CONTEXT_PARENT:
        return value_id(row->key.parent);
    case CONTEXT_PROCESS:
        return value_integer(row->key.process);
    case CONTEXT_THREAD:
        return value_integer(row->key.thread);
    case CONTEXT_FUNCTION:
        return function_name(cursor, row->key.function);
    case CONTEXT_SITE:
        return value_integer_if(row->key.parent != 0, row->key.site);
    case CONTEXT_CALLS:
        return value_count(count_index_calls(cursor->source->index, cursor->member));
    case CONTEXT_SELF_INSTRUCTIONS:
        return value_count(row->self_instructions);
    case CONTEXT_FUNCTION_ID:
        return value_id(row->key.function);
    case CONTEXT_TOTAL_INSTRUCTIONS:
        return value_count(count_index_total_instructions(cursor->source->index, cursor->member));
    default:
        return value_null();
    }
}

enum {
    CALL_CONTEXT,
    CALL_SITE,
    CALL_CALLEE_CONTEXT,
    CALL_COUNT,
    CALL_FOLDED,
};

static bool call_first_row(Cursor *cursor)
{
    return counts_edge(cursor->counts, cursor->member).context != 0;
}

static Value call_cell(const Cursor *cursor, int column)
{
    FoldedCall edge = counts_edge(cursor->counts, cursor->member);
    switch (column) {
    case CALL_CONTEXT:
        return value_id(edge.context);
    case CALL_SITE:
        return value_integer(edge.site);
    case CALL_CALLEE_CONTEXT:
        return value_id(edge.callee);
    case CALL_COUNT:
        return value_count(edge.count);
    default:
        return value_integer(cursor->member > cursor->counts->contexts->len);
    }
}

enum {
    BLOCK_CONTEXT,
    BLOCK_FUNCTION,
    BLOCK_OFFSET,
    BLOCK_FILE,
    BLOCK_LINE,
    BLOCK_INSTRUCTIONS,
    BLOCK_COUNT,
    BLOCK_FUNCTION_ID,
};

static bool block_next_row(Cursor *cursor)
{
    return block_cursor_next(&cursor->blocks);
}

static bool block_first_row(Cursor *cursor)
{
    cursor->blocks = count_reader_blocks_of(profile_counts(cursor->source->profile), cursor->member);
    return block_next_row(cursor);
}

static Value block_source_cell(const Counts *counts, const StaticBlock *block, int column)
{
    const LineRow *line = counts_line_row(counts, counts_line_in_block(counts, block, 0));
    return !line ? value_null() : column == BLOCK_FILE ? value_text(line->file) : value_id(line->line);
}

static Value block_cell(const Cursor *cursor, int column)
{
    const StaticBlock *block = counts_block(cursor->counts, cursor->blocks.current.block);
    switch (column) {
    case BLOCK_CONTEXT:
        return value_id(cursor->member);
    case BLOCK_FUNCTION:
        return function_name(cursor, block->function);
    case BLOCK_OFFSET:
        return value_integer(block->offset);
    case BLOCK_INSTRUCTIONS:
        return value_integer(block->instructions);
    case BLOCK_COUNT:
        return value_count(cursor->blocks.current.count);
    case BLOCK_FUNCTION_ID:
        return value_id(block->function);
    case BLOCK_FILE:
    case BLOCK_LINE:
        return block_source_cell(cursor->counts, block, column);
    default:
        return value_null();
    }
}

static const TableKind kinds[] = {
    {
        .name = "contexts",
        .declaration = "CREATE TABLE x (id INTEGER, parent INTEGER, process INTEGER, thread INTEGER, function TEXT,"
                       " site INTEGER, calls INTEGER, samples INTEGER, self_ns INTEGER, wait_ns INTEGER,"
                       " self_instructions INTEGER, function_id INTEGER, total_instructions INTEGER)",
        .rows = 1000000,
        .ways = {{CONTEXT_ID, BY_OWN_ID, 1},
                 {CONTEXT_PARENT, CONTEXTS_BY_PARENT, 3},
                 {CONTEXT_FUNCTION_ID, CONTEXTS_BY_FUNCTION, 100},
                 {CONTEXT_FUNCTION, CONTEXTS_BY_NAME, 110}},
        .first_row = context_first_row,
        .cell = context_cell,
    },
    {
        .name = "calls",
        .declaration =
            "CREATE TABLE x (context INTEGER, site INTEGER, callee_context INTEGER, count INTEGER, folded INTEGER)",
        .has_edges = true,
        .rows = 1200000,
        .ways = {{CALL_CALLEE_CONTEXT, EDGES_BY_CALLEE, 2}, {CALL_CONTEXT, EDGES_BY_CALLER, 3}},
        .first_row = call_first_row,
        .cell = call_cell,
    },
    {
        .name = "blocks",
        .declaration = "CREATE TABLE x (context INTEGER, function TEXT, offset INTEGER, file TEXT, line INTEGER,"
                       " instructions INTEGER, count INTEGER, function_id INTEGER, loop INTEGER, last_line INTEGER)",
        .rows = 8000000,
        .ways = {{BLOCK_CONTEXT, BY_OWN_ID, 8},
                 {BLOCK_FUNCTION_ID, CONTEXTS_BY_FUNCTION, 800},
                 {BLOCK_FUNCTION, CONTEXTS_BY_NAME, 880}},
        .first_row = block_first_row,
        .next_row = block_next_row,
        .cell = block_cell,
    },
};

/* The arguments are the module, the schema and the table. A table of the file's own could make the reader, which
 * queries the file, call itself. */
static int table_connect(sqlite3 *db, void *source, G_GNUC_UNUSED int argc, const char *const *argv,
                         sqlite3_vtab **result, G_GNUC_UNUSED char **message)
{
    for (const TableKind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        if (!g_str_equal(argv[1], "temp") || !g_str_equal(argv[2], kind->name))
            continue;
        int status = sqlite3_declare_vtab(db, kind->declaration);
        if (status == SQLITE_OK)
            *result = g_memdup2(&(VirtualTable){.kind = kind, .source = source}, sizeof(VirtualTable));
        return status;
    }
    return SQLITE_ERROR;
}

static int table_disconnect(sqlite3_vtab *table)
{
    g_free(table);
    return SQLITE_OK;
}

static bool way_serves(const Way *way, sqlite3_index_info *plan, int constraint)
{
    const struct sqlite3_index_constraint *term = &plan->aConstraint[constraint];
    if (!term->usable || term->iColumn != way->column)
        return false;
    if (way->lookup == CONTEXTS_BY_NAME && g_ascii_strcasecmp(sqlite3_vtab_collation(plan, constraint), "BINARY") != 0)
        return false;
    return term->op == SQLITE_INDEX_CONSTRAINT_EQ || term->op == SQLITE_INDEX_CONSTRAINT_IS ||
           term->op == SQLITE_INDEX_CONSTRAINT_ISNULL;
}

static int plan_set(sqlite3_index_info *plan, int lookup, int rows)
{
    plan->idxNum = lookup;
    plan->estimatedRows = rows;
    plan->estimatedCost = rows;
    return SQLITE_OK;
}

/* SQLite still tests each row against the constraint, so a look-up may give too many. */
static int table_best_index(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    const TableKind *kind = ((VirtualTable *)table)->kind;
    for (const Way *way = kind->ways; way < kind->ways + MAX_WAYS && way->rows; way++) {
        for (int i = 0; i < plan->nConstraint; i++) {
            if (way_serves(way, plan, i)) {
                plan->aConstraintUsage[i].argvIndex = 1;
                return plan_set(plan, way->lookup, way->rows);
            }
        }
    }
    plan->orderByConsumed =
        !kind->has_edges && plan->nOrderBy == 1 && plan->aOrderBy[0].iColumn == 0 && !plan->aOrderBy[0].desc;
    return plan_set(plan, FULL_SCAN, kind->rows);
}

static int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **result)
{
    const VirtualTable *table = (VirtualTable *)base;
    *result = g_memdup2(&(Cursor){.kind = table->kind, .source = table->source}, sizeof(Cursor));
    return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *cursor)
{
    g_free(cursor);
    return SQLITE_OK;
}

/* Stops at the first member from here on that has a row. */
static int cursor_settle(Cursor *cursor)
{
    for (; cursor->position < cursor->end; cursor->position++) {
        cursor->member = cursor->members ? cursor->members[cursor->position] : cursor->position;
        if (cursor->kind->first_row(cursor))
            break;
    }
    return profile_check(cursor->source->profile, NULL) ? SQLITE_OK : SQLITE_CORRUPT;
}

/* NULL is 0, as a root's parent is. */
static int64_t key_of(const Cursor *cursor, int lookup, sqlite3_value *value)
{
    if (lookup == CONTEXTS_BY_NAME)
        return count_index_name_key(cursor->source->index, (const char *)sqlite3_value_text(value) ?: "");
    return sqlite3_value_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value)
                                                       : (int64_t)CLAMP(sqlite3_value_double(value), -1, UINT32_MAX);
}

static int cursor_filter(sqlite3_vtab_cursor *base, int lookup, G_GNUC_UNUSED const char *text, G_GNUC_UNUSED int argc,
                         sqlite3_value **argv)
{
    Cursor *cursor = (Cursor *)base;
    const Counts *counts = cursor->counts = count_reader_tree(profile_counts(cursor->source->profile));
    int64_t key = lookup == FULL_SCAN ? 0 : key_of(cursor, lookup, argv[0]);
    cursor->members = NULL;
    cursor->position = cursor->end = 0;
    if (lookup == FULL_SCAN) {
        cursor->position = 1;
        cursor->end = 1 + (cursor->kind->has_edges ? counts_edge_count(counts) : counts->contexts->len);
    } else if (lookup != BY_OWN_ID) {
        Group group = count_index_find(cursor->source->index, lookup, key);
        cursor->members = group.members;
        cursor->end = group.count;
    } else if (key >= 1 && key <= counts->contexts->len) {
        cursor->position = (uint32_t)key;
        cursor->end = cursor->position + 1;
    }
    return cursor_settle(cursor);
}

static int cursor_next(sqlite3_vtab_cursor *base)
{
    Cursor *cursor = (Cursor *)base;
    if (cursor->kind->next_row && cursor->kind->next_row(cursor))
        return SQLITE_OK;
    cursor->position++;
    return cursor_settle(cursor);
}

static int cursor_is_done(sqlite3_vtab_cursor *base)
{
    return ((Cursor *)base)->position >= ((Cursor *)base)->end;
}

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const Cursor *cursor = (Cursor *)base;
    Value value = cursor->kind->cell(cursor, column);
    if (value.type == VALUE_INTEGER)
        sqlite3_result_int64(result, value.integer);
    else if (value.type == VALUE_TEXT)
        sqlite3_result_text(result, value.text, -1, SQLITE_STATIC);
    return SQLITE_OK;
}

static int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const Cursor *cursor = (Cursor *)base;
    *rowid = (sqlite3_int64)((uint64_t)cursor->blocks.current.block << 32 | cursor->member);
    return SQLITE_OK;
}

static void source_free(void *source)
{
    count_index_free(((Source *)source)->index);
    g_free(source);
}

int count_tables_create(Profile *profile, sqlite3 *db)
{
    static const sqlite3_module module = {
        .xCreate = table_connect,
        .xConnect = table_connect,
        .xBestIndex = table_best_index,
        .xDisconnect = table_disconnect,
        .xDestroy = table_disconnect,
        .xOpen = cursor_open,
        .xClose = cursor_close,
        .xFilter = cursor_filter,
        .xNext = cursor_next,
        .xEof = cursor_is_done,
        .xColumn = cursor_column,
        .xRowid = cursor_rowid,
    };
    Source source = {profile, count_index_new(profile_counts(profile))};
    int status = sqlite3_create_module_v2(db, MODULE_NAME, &module, g_memdup2(&source, sizeof source), source_free);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && status == SQLITE_OK; i++) {
        g_autofree char *sql = g_strdup_printf("CREATE VIRTUAL TABLE temp.%s USING " MODULE_NAME, kinds[i].name);
        status = sqlite3_exec(db, sql, NULL, NULL, NULL);
    }
    return status;
}

/* Short ways to fill a draft with counts, and to query its profile as `sonde sql` does. */
#pragma once

#include "fixture.h"
#include "profile/count_rows.h"

/* A function whose only block is one instruction, and has the function's own id if all are made this way. */
static inline FunctionId draft_tiny_function(Draft *draft, const char *name)
{
    FunctionId function = draft_add_function(draft, 0, name, 0);
    BlockId block = draft_add_block(draft, &(BlockRow){function, 0, 1, 1, (const uint8_t *)"\xc3"});
    assert_int_equal(block, function);
    return function;
}

/* A context of such a function. */
static inline ContextId draft_count(Draft *draft, ContextId parent, int32_t site, FunctionId function, uint64_t entries,
                                    uint64_t instructions)
{
    BlockCount block = {function, instructions};
    return draft_add_counted_context(
        draft, &(CountedContext){{parent, function, site, 1, 1}, entries, &block, instructions > 0});
}

static inline void draft_fold(Draft *draft, ContextId caller, int32_t site, ContextId callee, uint64_t count)
{
    draft_add_folded_call(draft, &(FoldedCall){caller, site, callee, count});
}

static inline Draft *counted_draft_new(void)
{
    Draft *draft = draft_new();
    draft_set_text(draft, "mode", "count");
    return draft;
}

/* Rows are written "a|b;c|NULL;". The caller frees them. */
static inline char *profile_rows(Profile *profile, const char *sql)
{
    GString *rows = g_string_new(NULL);
    g_autoptr(Query) query = profile_query(profile, sql);
    while (profile_next_row(profile, query))
        for (int i = 0, columns = sqlite3_column_count(query); i < columns; i++)
            g_string_append_printf(rows, "%s%c", (const char *)sqlite3_column_text(query, i) ?: "NULL",
                                   i + 1 < columns ? '|' : ';');
    return g_string_free(rows, FALSE);
}

static inline void assert_rows(Profile *profile, const char *sql, const char *expected)
{
    g_autofree char *rows = profile_rows(profile, sql);
    g_autoptr(GError) error = NULL;
    assert_string_equal(profile_check(profile, &error) ? rows : error->message, expected);
}

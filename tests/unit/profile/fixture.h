/* For tests that make profiles: an empty folder to work in, and short ways to fill a draft and read it back. */
#pragma once

#include "profile/output.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* cmocka's macro; sonde has a function of that name */

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROFILE_PATH "test.sonde"
#define MS INT64_C(1000000)

static inline int folder_enter(void **state)
{
    *state = g_dir_make_tmp("sonde-test-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

static inline int entry_remove(const char *path, G_GNUC_UNUSED const struct stat *entry, G_GNUC_UNUSED int type,
                               G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static inline int folder_leave(void **state)
{
    g_autofree char *folder = *state;
    return chdir("/") || nftw(folder, entry_remove, 8, FTW_DEPTH | FTW_PHYS);
}

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, folder_enter, folder_leave)

static inline int folder_entries(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    int count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static inline void assert_holds(const char *text, const char *part)
{
    bool holds = text && strstr(text, part);
    if (!holds)
        print_error("expected \"%s\" in:\n%s\n", part, text ? text : "(no text)");
    assert_true(holds);
}

static inline void assert_lacks(const char *text, const char *part)
{
    if (strstr(text, part))
        print_error("did not expect \"%s\" in:\n%s\n", part, text);
    assert_null(strstr(text, part));
}

/* Checks that the error is one line that holds `part`, and clears it. */
static inline void assert_error(GError **error, const char *part)
{
    const char *message = *error ? (*error)->message : "(no error)";
    assert_holds(message, part);
    assert_lacks(message, "\n");
    g_clear_error(error);
}

static inline void draft_save(const Draft *draft, const char *path)
{
    g_autoptr(ProfileOutput) output = profile_output_open(path, NULL);
    assert_non_null(output);
    assert_true(profile_output_commit(output, draft, NULL));
}

static inline Profile *draft_reopen(const Draft *draft)
{
    draft_save(draft, PROFILE_PATH);
    Profile *profile = profile_open(PROFILE_PATH, NULL);
    assert_non_null(profile);
    return profile;
}

static inline ContextId draft_call(Draft *draft, ContextId caller, FunctionId function)
{
    return draft_context(draft, &(ContextKey){.parent = caller, .function = function, .process = 1, .thread = 1});
}

static inline void draft_spend(Draft *draft, ContextId context, int64_t weight_ns)
{
    draft_add_sample(draft, &(SampleRow){.context = context, .weight_ns = weight_ns});
}

static inline CallFigures figures_counted(double calls)
{
    CallFigures figures = call_figures_unmeasured();
    figures.calls = figures.calls_seen = calls;
    figures.exact = true;
    figures.coverage = 1;
    return figures;
}

static inline int row_append(void *rows, int columns, char **cells, G_GNUC_UNUSED char **names)
{
    for (int i = 0; i < columns; i++)
        g_string_append_printf(rows, "%s%c", cells[i] ? cells[i] : "NULL", i + 1 < columns ? '|' : ';');
    return 0;
}

/* Runs SQL on the saved profile with plain SQLite, not sonde's reader. Rows are written "a|b;c|NULL;". */
static inline void assert_sqlite_gives(const char *sql, const char *expected)
{
    sqlite3 *db = NULL;
    g_autoptr(GString) rows = g_string_new(NULL);
    assert_int_equal(sqlite3_open_v2(PROFILE_PATH, &db, SQLITE_OPEN_READWRITE, NULL), SQLITE_OK);
    if (sqlite3_exec(db, sql, row_append, rows, NULL) != SQLITE_OK)
        g_string_append(rows, sqlite3_errmsg(db));
    sqlite3_close(db);
    assert_string_equal(rows->str, expected);
}

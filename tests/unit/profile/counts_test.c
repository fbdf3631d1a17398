#include "counted.h"

#include "profile/chunks.h"
#include "profile/draft_rows.h"
#include "profile/load.h"
#include "profile/user_query.h"

#include <sys/syscall.h>

/* main calls parse from two sites, and parse calls itself. A second thread is in another function named parse. */
static Draft *small_draft(void)
{
    Draft *draft = counted_draft_new();
    FunctionId start = draft_add_function(draft, 0, "main", 0x100);
    FunctionId parse = draft_add_function(draft, 0, "parse", 0x200);
    FunctionId namesake = draft_add_function(draft, 0, "parse", 0x300);
    const uint8_t *nops = (const uint8_t *)"\x90\x90\x90\x90\x90";
    BlockId head = draft_add_block(draft, &(BlockRow){parse, 0, 3, 3, nops});
    BlockId body = draft_add_block(draft, &(BlockRow){start, 0, 5, 5, nops});
    BlockId cold = draft_add_block(draft, &(BlockRow){parse, -70, 2, 2, nops});
    BlockId other = draft_add_block(draft, &(BlockRow){namesake, 0, 1, 1, nops});
    Counts *counts = draft->counts;
    counts_add_run(counts, head, (LineRun){counts_line(counts, &(LineRow){parse, 7, "p.c", NULL}), 1, 1});
    counts_add_run(counts, head, (LineRun){counts_line(counts, &(LineRow){parse, 2, "p.h", "peek"}), 2, 2});
    counts_add_run(counts, cold, (LineRun){counts_line(counts, &(LineRow){parse, 7, "p.c", NULL}), 2, 2});
    draft_add_counted_context(draft, &(CountedContext){{0, start, 0, 50, 50}, 0, &(BlockCount){body, 1}, 1});
    draft_add_counted_context(draft,
                              &(CountedContext){{1, parse, 4, 50, 50}, 2, (BlockCount[]){{head, 10}, {cold, 1}}, 2});
    draft_add_counted_context(draft, &(CountedContext){{0, namesake, 0, 50, 49}, 0, &(BlockCount){other, 9}, 1});
    draft_add_counted_context(draft, &(CountedContext){{1, parse, -9, 50, 50}, 1, &(BlockCount){head, 1}, 1});
    draft_fold(draft, 2, -69, 2, 8);
    draft_add_syscalls(draft, SYS_write, 2);
    draft_add_syscalls(draft, 9999, 1);
    draft_add_syscalls(draft, SYS_write, 3);
    return draft;
}

static void assert_is_small_profile(Profile *profile)
{
    assert_rows(profile, "SELECT * FROM contexts",
                "1|NULL|50|50|main|NULL|0|NULL|NULL|NULL|5|1|40;2|1|50|50|parse|4|10|NULL|NULL|NULL|32|2|32;"
                "3|NULL|50|49|parse|NULL|0|NULL|NULL|NULL|9|3|9;4|1|50|50|parse|-9|1|NULL|NULL|NULL|3|2|3;");
    assert_rows(profile, "SELECT * FROM calls", "1|4|2|2|0;1|-9|4|1|0;2|-69|2|8|1;");
    assert_rows(profile, "SELECT * FROM blocks",
                "1|main|0|NULL|NULL|5|1|1|NULL|NULL;2|parse|0|p.c|7|3|10|2|NULL|NULL;2|parse|-70|p.c|7|2|1|2|NULL|NULL;"
                "3|parse|0|NULL|NULL|1|9|3|NULL|NULL;"
                "4|parse|0|p.c|7|3|1|2|NULL|NULL;");
    assert_rows(profile, "SELECT calls, exact, self_instructions, total_instructions, total_exact FROM functions",
                "0|1|5|40|1;11|1|35|35|1;0|1|9|9|1;");
    assert_rows(profile, "SELECT * FROM lines", "parse|2|NULL|p.c|7|NULL|NULL|13;parse|2|peek|p.h|2|NULL|NULL|22;");
    assert_rows(profile, "SELECT * FROM run", "mode|count;instructions|49;calls|11;contexts|4;folded_calls|8;");
    assert_rows(profile, "SELECT name, count FROM syscalls ORDER BY number", "write|5;NULL|1;");
}

static void counts_come_back_through_the_public_tables(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = small_draft();
    g_autoptr(Profile) profile = draft_reopen(draft);
    assert_is_small_profile(profile);
}

static void a_profile_that_is_loaded_and_saved_again_is_the_same(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = small_draft();
    draft_save(draft, "first.sonde");
    g_autoptr(Draft) loaded = draft_load("first.sonde", NULL);
    g_autoptr(Profile) profile = draft_reopen(loaded);
    assert_is_small_profile(profile);
}

static void the_tables_have_the_columns_of_a_sampled_profile(G_GNUC_UNUSED void **state)
{
    static const char columns_sql[] =
        "SELECT c.name FROM (VALUES ('contexts'), ('calls'), ('blocks'), ('lines')), pragma_table_info(column1) c";
    g_autoptr(Draft) sampled = draft_new();
    g_autoptr(Profile) of_samples = draft_reopen(sampled);
    g_autofree char *columns = profile_rows(of_samples, columns_sql);
    assert_holds(columns, "callee_context");
    g_autoptr(Draft) counted = counted_draft_new();
    g_autoptr(Profile) of_counts = draft_reopen(counted);
    assert_rows(of_counts, columns_sql, columns);
    assert_rows(of_counts, "SELECT count(*) FROM contexts UNION ALL SELECT count(*) FROM blocks", "0;0;");
}

static void other_clients_are_told_how_to_read_packed_tables(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = small_draft();
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT * FROM blocks", "no such table: main.this table is packed; read it with sonde sql");
    assert_sqlite_gives("PRAGMA integrity_check; SELECT sum(instructions) FROM lines", "ok;35;");
}

static void look_ups_follow_the_rules_of_sql(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"id FROM contexts WHERE id = '2'", "2;"},
        {"id FROM contexts WHERE id = 2.0", "2;"},
        {"id FROM contexts WHERE id IN (2.5, 0, -1, 5, 4294967297, 1e300, 'x', NULL)", ""},
        {"id FROM contexts WHERE parent IS NULL", "1;3;"},
        {"id FROM contexts WHERE parent = 0 OR parent = NULL OR function = NULL", ""},
        {"id FROM contexts WHERE parent = 1 OR function_id = 2 ORDER BY id DESC", "4;2;"},
        {"id FROM contexts WHERE function = 'parse'", "2;3;4;"},
        {"id FROM contexts WHERE function = 'MAIN' COLLATE NOCASE", "1;"},
        {"count FROM calls WHERE callee_context = 2", "2;8;"},
        {"count FROM calls WHERE callee_context = 1 OR context IS NULL", ""},
        {"count FROM calls WHERE context = 1", "2;1;"},
        {"count FROM blocks WHERE function = 'parse'", "10;1;9;1;"},
        {"sum(count) FROM blocks WHERE context = 2 OR function_id = 2", "12;"},
    };
    g_autoptr(Draft) draft = small_draft();
    g_autoptr(Profile) profile = draft_reopen(draft);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *sql = g_strconcat("SELECT ", cases[i][0], NULL);
        assert_rows(profile, sql, cases[i][1]);
    }
    GError *error = NULL;
    assert_null(profile_user_query(profile, "DELETE FROM blocks", &error));
    assert_error(&error, "read-only");
}

/* Context N is a child of N / 2, runs N instructions, and has a function of its own. */
static Profile *heap_profile(uint32_t contexts)
{
    g_autoptr(Draft) draft = counted_draft_new();
    for (uint32_t id = 1; id <= contexts; id++) {
        g_autofree char *name = g_strdup_printf("f%u", id);
        draft_count(draft, id / 2, (int32_t)(id % 2), draft_tiny_function(draft, name), 1, id);
        draft_fold(draft, id, 2, id, 1);
    }
    return draft_reopen(draft);
}

static void no_row_is_lost_at_the_edge_of_a_chunk(G_GNUC_UNUSED void **state)
{
    for (uint32_t count = 2 * CHUNK_ROWS - 1; count <= 2 * CHUNK_ROWS + 1; count++) {
        g_autoptr(Profile) profile = heap_profile(count);
        g_autofree char *expected = g_strdup_printf("%u|%u|%u;", count, count * (count + 1) / 2, 2 * count - 1);
        assert_rows(
            profile,
            "SELECT (SELECT count(*) FROM contexts WHERE self_instructions = id AND parent IS nullif(id / 2, 0)),"
            " (SELECT sum(count) FROM blocks WHERE count = context), (SELECT count(*) FROM calls)",
            expected);
    }
}

static void joins_take_steps_in_proportion_to_their_rows(G_GNUC_UNUSED void **state)
{
    static const char *const joins[] = {
        "contexts a JOIN contexts b ON b.parent = a.id",
        "contexts a LEFT JOIN contexts b ON b.parent = a.id",
        "contexts a LEFT JOIN contexts b ON b.id = a.parent",
        "contexts a JOIN calls ON context = a.id JOIN contexts b ON b.id = callee_context",
        "contexts LEFT JOIN calls ON callee_context = id",
        "contexts LEFT JOIN calls ON context = id",
        "contexts LEFT JOIN blocks ON context = id",
        "functions f LEFT JOIN contexts c USING (function_id)",
        "functions f LEFT JOIN contexts c USING (function)",
        "functions f LEFT JOIN blocks b USING (function_id)",
        "functions f LEFT JOIN blocks b USING (function)",
        "blocks JOIN calls USING (context) JOIN functions USING (function_id)",
        ("(WITH RECURSIVE t(id) AS (SELECT 1 UNION ALL SELECT c.id FROM t JOIN contexts c ON parent = t.id) SELECT * "
         "FROM t)"),
    };
    const int contexts = 3000;
    g_autoptr(Profile) profile = heap_profile(contexts);
    for (size_t i = 0; i < G_N_ELEMENTS(joins); i++) {
        g_autofree char *sql = g_strconcat("SELECT count(*) FROM ", joins[i], NULL);
        g_autoptr(Query) query = profile_user_query(profile, sql, NULL);
        assert_true(profile_next_row(profile, query));
        assert_in_range(sqlite3_column_int(query, 0), contexts - 1, 2 * contexts);
        assert_in_range(sqlite3_stmt_status(query, SQLITE_STMTSTATUS_VM_STEP, false), contexts, 100 * contexts);
    }
}

/* Whether reading it all fails, in which case both ways of reading must call it damaged. */
static bool is_refused_as_damaged(void)
{
    GError *error = NULL;
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    g_free(profile_rows(profile, "SELECT * FROM contexts JOIN calls ON callee_context = id, blocks"));
    if (profile_check(profile, &error))
        return false;
    assert_error(&error, "is damaged");
    assert_null(draft_load(PROFILE_PATH, &error));
    assert_error(&error, "is damaged");
    return true;
}

static void missing_and_corrupt_rows_are_called_damage(G_GNUC_UNUSED void **state)
{
    static const char *const damages[] = {
        "DELETE FROM _chunks WHERE kind = 0",
        "DELETE FROM _chunks WHERE kind = 1",
        "DELETE FROM _chunks WHERE kind = 2",
        "DELETE FROM _chunks WHERE kind = 3",
        "DELETE FROM _chunks",
        "UPDATE _chunks SET size = size + 1",
        "UPDATE _chunks SET size = 1 << 40",
        "UPDATE _chunks SET size = -1",
        "UPDATE _chunks SET bytes = NULL",
        "UPDATE _chunks SET bytes = substr(bytes, 1, length(bytes) - 4) || 'sums' WHERE kind = 3",
        "DELETE FROM functions WHERE id = 3",
        "DELETE FROM _lines WHERE id = 2",
        "UPDATE _lines SET file_id = 9",
        ("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET rootpage = 0,"
         " sql = 'CREATE VIRTUAL TABLE functions USING sonde_counts' WHERE name = 'functions'"),
    };
    g_autoptr(Draft) draft = small_draft();
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        draft_save(draft, PROFILE_PATH);
        assert_sqlite_gives(damages[i], "");
        assert_true(is_refused_as_damaged());
    }
}

static void replace_chunk(ChunkKind kind, const GByteArray *packed)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(PROFILE_PATH, &db), SQLITE_OK);
    Inserter inserter = inserter_start(db);
    g_autofree char *sql = g_strdup_printf("PRAGMA synchronous = OFF; DELETE FROM _chunks WHERE kind = %d", kind);
    inserter_run(&inserter, sql);
    chunk_insert(&inserter, kind, 0, packed);
    inserter_finish(&inserter);
    assert_int_equal(inserter.status, SQLITE_OK);
    sqlite3_close(db);
}

static GByteArray *save_and_fetch(ChunkKind kind)
{
    g_autoptr(Draft) draft = small_draft();
    g_autoptr(Profile) profile = draft_reopen(draft);
    return chunk_fetch(profile, kind, 0);
}

static void a_chunk_that_is_cut_or_too_long_is_called_damaged(G_GNUC_UNUSED void **state)
{
    for (ChunkKind kind = CHUNK_OF_BLOCKS; kind <= CHUNK_OF_BLOCK_COUNTS; kind++) {
        g_autoptr(GByteArray) packed = save_and_fetch(kind);
        guint whole = packed->len;
        g_byte_array_append(packed, (const uint8_t *)"", 1);
        for (guint size = whole + 1; size > 0; size--) {
            replace_chunk(kind, g_byte_array_set_size(packed, size));
            assert_int_equal(is_refused_as_damaged(), size != whole);
        }
    }
}

/* A changed count or site is still a sound profile, which must then be safe to rework. */
static void any_changed_byte_is_refused_or_harmless(G_GNUC_UNUSED void **state)
{
    static const uint8_t wrong_bytes[] = {0, 0x7f, 0xff};
    for (ChunkKind kind = CHUNK_OF_BLOCKS; kind <= CHUNK_OF_BLOCK_COUNTS; kind++) {
        g_autoptr(GByteArray) packed = save_and_fetch(kind);
        guint refused = 0;
        for (guint i = 0; i < packed->len * sizeof wrong_bytes; i++) {
            uint8_t *byte = &packed->data[i / sizeof wrong_bytes];
            uint8_t right = *byte;
            *byte = wrong_bytes[i % sizeof wrong_bytes];
            replace_chunk(kind, packed);
            *byte = right;
            refused += is_refused_as_damaged();
            g_autoptr(Draft) loaded = draft_load(PROFILE_PATH, NULL);
            if (loaded)
                draft_save(loaded, "/dev/null");
        }
        assert_true(refused >= packed->len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(counts_come_back_through_the_public_tables),
        FOLDER_TEST(a_profile_that_is_loaded_and_saved_again_is_the_same),
        FOLDER_TEST(the_tables_have_the_columns_of_a_sampled_profile),
        FOLDER_TEST(other_clients_are_told_how_to_read_packed_tables),
        FOLDER_TEST(look_ups_follow_the_rules_of_sql),
        FOLDER_TEST(no_row_is_lost_at_the_edge_of_a_chunk),
        FOLDER_TEST(joins_take_steps_in_proportion_to_their_rows),
        FOLDER_TEST(missing_and_corrupt_rows_are_called_damage),
        FOLDER_TEST(a_chunk_that_is_cut_or_too_long_is_called_damaged),
        FOLDER_TEST(any_changed_byte_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

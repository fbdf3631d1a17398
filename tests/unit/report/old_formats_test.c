#include "../profile/counted.h"
#include "reports.h"

#include "profile/load.h"

/* The figures are those that sqlite3 reads from the files. */
static const struct {
    const char *path;
    const char *header;
    const char *rows; /* of samples and threads */
} old_profiles[] = {
    {OLD_PROFILES "/format-1.sonde", "139 samples", "139|0;"},
    {OLD_PROFILES "/format-2.sonde", "417 samples", "417|2;"},
    {OLD_PROFILES "/format-3.sonde", "111 samples", "111|1;"},
};

#define COLUMNS_OF_ALL_TABLES                                                                                          \
    "SELECT t.name, c.name FROM (SELECT DISTINCT name FROM pragma_table_list WHERE name GLOB '[a-z]*'"                 \
    " AND name NOT GLOB 'sqlite*') t, pragma_table_info(t.name) c ORDER BY t.name, c.cid"

static void older_formats_have_todays_tables_and_columns(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(Profile) current = draft_reopen(draft);
    g_autofree char *columns = profile_rows(current, COLUMNS_OF_ALL_TABLES);
    assert_holds(columns, "functions|total_exact;");
    for (size_t i = 0; i < G_N_ELEMENTS(old_profiles); i++) {
        g_autoptr(Profile) old = profile_open(old_profiles[i].path, NULL);
        assert_rows(old, COLUMNS_OF_ALL_TABLES, columns);
        assert_rows(old, "SELECT (SELECT count(*) FROM samples), (SELECT count(*) FROM threads)", old_profiles[i].rows);
    }
}

static void older_formats_give_every_view_and_can_be_rewritten(G_GNUC_UNUSED void **state)
{
    static const char *const views[] = {"summary", "flat",  "top-down", "bottom-up",
                                        "lines",   "waits", "threads",  "search"};
    for (size_t i = 0; i < G_N_ELEMENTS(old_profiles); i++) {
        g_autoptr(Profile) old = profile_open(old_profiles[i].path, NULL);
        g_autoptr(Draft) draft = draft_load(old_profiles[i].path, NULL);
        assert_non_null(draft);
        for (size_t view = 0; view < G_N_ELEMENTS(views); view++) {
            g_autofree char *text = report_view(old, &(ViewRequest){views[view], .limit = LIMIT_DEFAULT}, NULL);
            assert_holds(text, old_profiles[i].header);
            g_autofree char *rewritten = view_text(draft, views[view]);
            if (i > 0) /* format 1 has no threads, and gains them from its samples */
                assert_string_equal(rewritten, text);
        }
    }
}

/* The figures are those that the sonde which wrote the file gave. */
static void counts_of_format_3_are_whole(G_GNUC_UNUSED void **state)
{
    static const char path[] = OLD_PROFILES "/format-3-counted.sonde";
    g_autoptr(Profile) old = profile_open(path, NULL);
    g_autoptr(Draft) draft = draft_load(path, NULL);
    g_autoptr(Profile) rewritten = draft_reopen(draft);
    g_autofree char *columns = profile_rows(rewritten, COLUMNS_OF_ALL_TABLES);
    assert_rows(old, COLUMNS_OF_ALL_TABLES, columns);
    assert_rows(old, "SELECT count(*), sum(count * instructions), max(loop) FROM blocks", "4380|122456|NULL;");
    assert_rows(old, "SELECT count(*), sum(calls) FROM contexts", "455|904;");
    g_autofree char *text = report_view(old, &(ViewRequest){"contexts", .limit = LIMIT_DEFAULT}, NULL);
    g_autofree char *again = report_view(rewritten, &(ViewRequest){"contexts", .limit = LIMIT_DEFAULT}, NULL);
    assert_holds(text, "122,456 instructions and 904 calls");
    assert_string_equal(again, text);
}

static void loops_of_format_4_are_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) old = profile_open(OLD_PROFILES "/format-4-flow.sonde", NULL);
    assert_rows(old, "SELECT count(*), sum(iterations), (SELECT count(*) FROM dependences) FROM loops", "2|127|1;");
    assert_rows(old, "SELECT count(*), (SELECT count(phase) FROM samples) FROM intervals", "0|0;");
}

static void phases_of_format_5_are_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) old = profile_open(OLD_PROFILES "/format-5-watch.sonde", NULL);
    assert_rows(old, "SELECT phase, intervals, label FROM phases", "1|21|parses;2|15|renders;");
    assert_rows(old, "SELECT count(*), sum(profiled) FROM intervals", "36|2;");
    assert_rows(old, "SELECT count(phase), sum(weight_ns) FROM samples", "329|1509116188;");
    g_autofree char *text = report_view(old, &(ViewRequest){"phases", .limit = LIMIT_DEFAULT}, NULL);
    assert_holds(text, "rebuilt from 2 of 36 intervals");
}

static void timed_calls_of_format_5_are_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) old = profile_open(OLD_PROFILES "/format-5-probe.sonde", NULL);
    assert_rows(old, "SELECT function, calls, exact FROM functions ORDER BY calls", "parses|1|1;works|20820|1;");
    g_autofree char *text = report_view(old, &(ViewRequest){"summary", .limit = LIMIT_DEFAULT}, NULL);
    assert_holds(text, "20,820   47 µs   19 µs   19 µs  934 µs");
}

static void assert_rewriting_keeps(const char *path, const char *const *views)
{
    g_autoptr(Profile) old = profile_open(path, NULL);
    g_autoptr(Draft) draft = draft_load(path, NULL);
    for (const char *const *view = views; *view; view++) {
        g_autofree char *text = report_view(old, &(ViewRequest){*view, .limit = LIMIT_DEFAULT}, NULL);
        g_autofree char *again = view_text(draft, *view);
        assert_string_equal(again, text);
    }
}

static void waits_of_format_5_are_whole(G_GNUC_UNUSED void **state)
{
    static const char path[] = OLD_PROFILES "/format-5-record.sonde";
    g_autoptr(Profile) old = profile_open(path, NULL);
    assert_rows(old, "SELECT count(*), sum(weight_ns), (SELECT count(*) FROM threads) FROM samples",
                "147|1553566300|5;");
    assert_rows(old, "SELECT function, object, samples FROM waits WHERE cause = 'lock' ORDER BY samples",
                "trade|book_mutex|1;match_order|book_mutex|68;");
    assert_rows(old, "SELECT function, line, samples FROM lines WHERE inlined = 'spin'", "write_snapshot|55|35;");
    assert_rewriting_keeps(path, (const char *[]){"summary", "top-down", "lines", "waits", "threads", NULL});
}

/* main() fills an array of 300 from price(), which runs 7 bytecodes for every third item and 6 for the others. */
static void bytecodes_of_format_5_are_whole(G_GNUC_UNUSED void **state)
{
    static const char path[] = OLD_PROFILES "/format-5-jvm.sonde";
    g_autoptr(Profile) old = profile_open(path, NULL);
    assert_rows(old,
                "SELECT calls, self_instructions, bytecode FROM functions WHERE function = 'shop.Orders.price(I)I'",
                "300|1900|1;");
    assert_rows(old, "SELECT sum(count * instructions), count(DISTINCT context) FROM blocks", "5210|2;");
    assert_rows(old, "SELECT opcode, target, count FROM sites",
                "newarray|int|1;invokestatic|shop.Orders.price(I)I|300;");
    g_autofree char *text = report_view(old, &(ViewRequest){"disassembly", .limit = LIMIT_DEFAULT}, NULL);
    assert_holds(text, "invokestatic shop.Orders.price(I)I");
    assert_rewriting_keeps(path, (const char *[]){"summary", "contexts", "lines", "disassembly", NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(older_formats_have_todays_tables_and_columns),
        FOLDER_TEST(older_formats_give_every_view_and_can_be_rewritten),
        FOLDER_TEST(counts_of_format_3_are_whole),
        FOLDER_TEST(loops_of_format_4_are_whole),
        FOLDER_TEST(phases_of_format_5_are_whole),
        FOLDER_TEST(timed_calls_of_format_5_are_whole),
        FOLDER_TEST(waits_of_format_5_are_whole),
        FOLDER_TEST(bytecodes_of_format_5_are_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

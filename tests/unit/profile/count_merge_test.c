#include "counted.h"

#include "profile/draft_rows.h"
#include "profile/merge.h"

#include <sys/syscall.h>

/* One function of two blocks, which the second run meets in the other order and has lines for. */
static Draft *run_draft(bool is_second)
{
    Draft *draft = counted_draft_new();
    draft_set_integer(draft, "layout_fixed", !is_second);
    if (is_second) {
        draft_set_integer(draft, "contexts_limited", 1);
        draft_add_function(draft, 0, "unused", 0);
    }
    FunctionId work = draft_add_function(draft, draft_add_module(draft, "/bin/job", "ab12"), "work", 0x40);
    const BlockRow blocks[] = {{work, 0, 2, 2, (const uint8_t *)"\x90\x90"}, {work, 2, 1, 1, (const uint8_t *)"\xc3"}};
    draft_add_block(draft, &blocks[is_second]);
    BlockId last = draft_add_block(draft, &blocks[!is_second]);
    if (is_second)
        counts_add_run(draft->counts, last,
                       (LineRun){counts_line(draft->counts, &(LineRow){work, 9, "job.c", NULL}), 2, 2});
    ContextId root = draft_add_counted_context(draft, &(CountedContext){.key = {0, work, 0, 7, 7}});
    ContextId child = draft_add_counted_context(
        draft, &(CountedContext){{root, work, 1, 7, 7}, 1, (BlockCount[]){{1, 100}, {2, 5}}, 2});
    draft_fold(draft, child, 1, child, 3);
    draft_add_syscalls(draft, SYS_read, 4);
    return draft;
}

static void merged_counts_add_up_and_keep_their_trees_apart(G_GNUC_UNUSED void **state)
{
    g_autoptr(Merger) merger = merger_new();
    for (int run = 0; run < 2; run++) {
        g_autoptr(Draft) part = run_draft(run);
        assert_true(merger_add(merger, part, "part", NULL));
    }
    g_autoptr(Profile) profile = draft_reopen(merger_finish(merger));
    assert_rows(profile, "SELECT context, offset, line, count FROM blocks",
                "2|0|9|100;2|2|NULL|5;4|0|9|5;4|2|NULL|100;");
    assert_rows(profile, "SELECT * FROM calls", "1|1|2|1|0;3|1|4|1|0;2|1|2|3|1;4|1|4|3|1;");
    assert_rows(profile, "SELECT count(DISTINCT process), count(DISTINCT thread) FROM contexts", "2|2;");
    assert_rows(profile, "SELECT calls, total_instructions FROM functions WHERE function = 'work'", "8|315;");
    assert_rows(profile, "SELECT file, instructions FROM lines", "job.c|210;");
    assert_rows(profile, "SELECT name, count FROM syscalls", "read|8;");
    assert_rows(profile, "SELECT * FROM run ORDER BY key",
                "calls|8;contexts|4;contexts_limited|1;folded_calls|6;instructions|315;layout_fixed|0;merged|2;"
                "mode|count;");
}

static void counts_merge_with_no_other_kind_of_profile(G_GNUC_UNUSED void **state)
{
    static const char *const modes[] = {"record", "diagnose", "probe"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(modes); i++) {
        g_autoptr(Draft) counted = run_draft(false);
        g_autoptr(Draft) other = draft_new();
        draft_set_text(other, "mode", modes[i / 2]);
        g_autoptr(Merger) merger = merger_new();
        GError *error = NULL;
        assert_true(merger_add(merger, i % 2 ? counted : other, "first", NULL));
        assert_false(merger_add(merger, i % 2 ? other : counted, "second", &error));
        assert_error(&error, "only with each other");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(merged_counts_add_up_and_keep_their_trees_apart),
        FOLDER_TEST(counts_merge_with_no_other_kind_of_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

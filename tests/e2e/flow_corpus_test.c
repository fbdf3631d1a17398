/* Verdicts on ordinary loops with known answers. SONDE_TEST_VERBOSE=1 shows the misses of a run that passes. */
#include "support/flow.h"

#include <stdio.h>

typedef struct {
    int present, found;
} Score;

typedef struct {
    Score parallel, reduction, serial;
    int removed, unsafe;
} Tally;

static Score *score_for(Tally *tally, const char *verdict)
{
    if (g_str_equal(verdict, "parallel"))
        return &tally->parallel;
    if (g_str_equal(verdict, "reduction"))
        return &tally->reduction;
    assert_string_equal(verdict, "serial");
    return &tally->serial;
}

/* A loop has a row for each place where it was inlined. All must be safe, and the busiest decides if it was found. */
static void judge_loop(Tally *tally, const Run *run, const char *program, const Mark *mark)
{
    g_autofree char *rows = g_strdup_printf("loops WHERE file LIKE '%%%s' AND line = %d", mark->file, mark->line);
    g_autofree char *busiest =
        query_lines(run, "SELECT verdict, reason FROM %s ORDER BY instructions DESC LIMIT 1", rows);
    bool is_found = g_str_has_prefix(busiest, mark->word);
    bool is_unsafe =
        query_number(run, "SELECT count(*) FROM %s AND clause NOT NULL AND verdict != %Q AND %Q != 'parallel'", rows,
                     mark->word, mark->word) > 0;
    Score *score = score_for(tally, mark->word);
    score->present += *busiest != '\0';
    score->found += is_found;
    tally->removed += *busiest == '\0';
    tally->unsafe += is_unsafe;
    if (is_unsafe || !is_found)
        fprintf(stderr, "%s %s, %s:%d is %s: %s", is_unsafe ? "UNSAFE" : "missed", program, mark->file, mark->line,
                mark->word, *busiest ? busiest : "no row\n");
}

static void judge_program(Tally *tally, const char *sources, const char *language, const char *build)
{
    g_autofree char *program = g_strdup_printf("corpus-%s-%s", language, build);
    g_autoptr(GArray) marks = marks_read(sources, "expect");
    assert_true(marks->len > 0);
    for (unsigned i = 0; i < marks->len; i++)
        judge_loop(tally, flow_shared("%s", program), program, &g_array_index(marks, Mark, i));
}

/* The bound on loops without a row keeps lost ones from passing as removed by the compiler. */
static void assert_tally(const Tally *tally, int most_removed)
{
    fprintf(stderr,
            "found %d of %d parallel loops, %d of %d reductions, %d of %d serial loops; %d removed, %d unsafe\n",
            tally->parallel.found, tally->parallel.present, tally->reduction.found, tally->reduction.present,
            tally->serial.found, tally->serial.present, tally->removed, tally->unsafe);
    assert_int_equal(tally->unsafe, 0);
    assert_in_range(tally->removed, 0, most_removed);
    assert_true(tally->parallel.found >= 0.9 * tally->parallel.present);
    assert_true(tally->reduction.found >= 0.9 * tally->reduction.present);
    assert_true(tally->serial.found >= 0.9 * tally->serial.present);
}

static void assert_all_languages(const char *level, int most_removed)
{
    Tally tally = {0};
    judge_program(&tally, "corpus_*.c", "c", level);
    judge_program(&tally, "corpus.cc", "cxx", level);
    judge_program(&tally, "corpus.f90", "fortran", level);
    assert_tally(&tally, most_removed);
}

static void assert_c(const char *build, int most_removed)
{
    Tally tally = {0};
    judge_program(&tally, "corpus_*.c", "c", build);
    assert_tally(&tally, most_removed);
}

static void verdicts_hold_at_O0(G_GNUC_UNUSED void **state)
{
    assert_all_languages("O0", 0);
}

static void verdicts_hold_at_O2(G_GNUC_UNUSED void **state)
{
    assert_all_languages("O2", 4);
}

static void verdicts_hold_at_O3(G_GNUC_UNUSED void **state)
{
    assert_all_languages("O3", 4);
}

static void verdicts_hold_with_clang(G_GNUC_UNUSED void **state)
{
    assert_c("clang", 4);
}

static void verdicts_hold_with_avx2(G_GNUC_UNUSED void **state)
{
    need_avx2();
    assert_c("avx2", 4);
}

static void a_remainder_shares_its_loops_verdict_without_debug_information(G_GNUC_UNUSED void **state)
{
    run_free(run_native("objcopy -g " PROGRAMS_DIR "/corpus-c-clang bare"));
    g_autoptr(Run) run = flow_run("", "./bare", 0);
    assert_some_row(run, "loops WHERE function = 'halve_eight_back' AND copies > 1 AND line IS NULL");
    assert_no_row(run, "loops WHERE function = 'halve_eight_back' AND verdict != 'serial'");
    assert_says(run, "build with -g");
}

static void clauses_name_what_only_the_flow_of_values_shows(G_GNUC_UNUSED void **state)
{
    const Run *fortran = flow_shared("corpus-fortran-O2");
    assert_some_row(fortran, "loops WHERE function LIKE '%%jacobi' AND clause LIKE '%%reduction(max:change)%%'");
    assert_no_row(fortran, "loops WHERE clause LIKE '%%linear(%%' OR clause LIKE '%%private(step%%'");
    const Run *c = flow_shared("corpus-c-O0");
    assert_some_row(c, "loops WHERE function = 'add_columns' AND clause LIKE '%%reduction(+:sums[%%'");
    assert_some_row(c, "loops WHERE function = 'find_pivot' AND reason LIKE '%%user-defined reduction%%'");
}

static void a_clause_names_the_loops_own_pointer_and_not_its_callers_variable(G_GNUC_UNUSED void **state)
{
    for (int level = 0; level <= 2; level += 2)
        assert_some_row(flow_shared("corpus-c-O%d", level),
                        "loops WHERE function = 'add_squares' AND clause LIKE '%%reduction(+:square_sum[:1])'");
}

static void what_push_back_does_is_charged_to_its_call(G_GNUC_UNUSED void **state)
{
    for (int level = 0; level <= 2; level += 2) {
        const Run *run = flow_shared("corpus-cxx-O%d", level);
        int line = line_of("push_back");
        assert_some_row(run,
                        "dependences WHERE blocking AND from_file LIKE '%%corpus.cc' AND to_file = from_file"
                        " AND from_line = %d AND to_line = %d",
                        line, line);
        assert_no_row(run, "dependences WHERE from_file LIKE '/usr/%%' OR to_file LIKE '/usr/%%'");
        assert_no_row(run, "loops WHERE file NOT LIKE '%%corpus.cc'");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_hold_at_O0),
        cmocka_unit_test(verdicts_hold_at_O2),
        cmocka_unit_test(verdicts_hold_at_O3),
        cmocka_unit_test(verdicts_hold_with_clang),
        cmocka_unit_test(verdicts_hold_with_avx2),
        cmocka_unit_test(a_remainder_shares_its_loops_verdict_without_debug_information),
        cmocka_unit_test(clauses_name_what_only_the_flow_of_values_shows),
        cmocka_unit_test(a_clause_names_the_loops_own_pointer_and_not_its_callers_variable),
        cmocka_unit_test(what_push_back_does_is_charged_to_its_call),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}

/* The translator follows every thread, child and exec, and a program that asks about itself doesn't see it. */
#include "support/service.h"
#include "support/translated.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_tasks(const Run *run, double processes, double threads)
{
    assert_run_value(run, "processes", processes);
    assert_run_value(run, "threads", threads);
}

/* The program takes its steps as it starts, and again after an exec. */
static void assert_steps_taken(const Run *run, int times)
{
    assert_exact_calls(run, "step", times * run_truth(run, "each", "takes_steps"));
}

static void each_of_many_threads_has_a_tree_of_its_own(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("clones many_threads", 0);
    assert_tasks(run, 1, 65);
    assert_query_between(run, 64, 64, "SELECT count(DISTINCT thread) FROM contexts WHERE function = 'step'");
}

static void a_thread_from_a_raw_clone3_has_its_maker_as_root(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("clones raw_thread", 0);
    if (run_truth(run, "started", "threads") == 0)
        test_skip("clone3: this machine refuses it");
    assert_some_row(run, "contexts c JOIN contexts p ON p.id = c.parent WHERE c.function = 'takes_steps'"
                         " AND p.function = 'clones_and_calls' AND p.parent IS NULL AND c.thread != c.process");
}

static void racing_threads_lose_no_calls(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("counted eight_threads");
}

static void thousands_of_brief_threads_lose_no_calls(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("counted brief_threads");
}

static void threads_that_wait_for_each_other_by_spinning_make_progress(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("clones spinning_pair");
}

static void counters_for_each_cpu_add_up_with_or_without_rseq(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("clones per_cpu_counters");
}

static void a_failed_clone_leaves_nothing_behind(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("clones failed_clone", 0);
    assert_tasks(run, 2, 2);
}

static void a_child_without_a_stack_of_its_own_runs_on_its_parents(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("clones null_stack");
}

static void the_parent_of_a_vfork_returns_whether_or_not_the_exec_works(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("hazards vforks");
}

static void forked_children_count_apart_from_their_parent(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("counted forks", 0);
    assert_tasks(run, 4, 4);
}

static void a_fork_among_busy_threads_gives_a_working_child(G_GNUC_UNUSED void **state)
{
    assert_counts_are_its_own("clones forks_among_threads");
}

static void an_exec_starts_a_new_root_and_passes_on_what_it_should(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("endings execs", 0);
    assert_steps_taken(run, 2);
    assert_run_value(run, "processes", 1);
    assert_query_between(run, 2, 2, "SELECT count(*) FROM contexts WHERE parent IS NULL");
}

static void any_thread_may_exec(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("endings execs_from_thread", 0);
    assert_steps_taken(run, 2);
}

static void a_descriptor_that_closes_on_exec_can_be_executed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("endings execs_descriptor", 0);
    assert_steps_taken(run, 2);
}

static void a_failed_exec_gives_the_kernels_error_and_counting_goes_on(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("endings fails_to_exec", 0);
    assert_steps_taken(run, 2);
}

static void closing_every_descriptor_and_changing_folder_loses_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("endings closes_all_and_execs", 0);
    assert_steps_taken(run, 2);
}

static void write_script(const char *path, const char *text)
{
    assert_true(g_file_set_contents(path, text, -1, NULL));
    assert_int_equal(chmod(path, 0755), 0);
}

static void a_script_is_followed_through_its_interpreters_to_its_programs(G_GNUC_UNUSED void **state)
{
    write_script("inner", "#!/bin/sh -e\necho \"$0 [$1] [$2] [$3] $-\"\nendings execs\nexec endings execs\n");
    write_script("outer", "#! ./inner  one argument \n");
    g_autoptr(Run) run = count_and_compare("./outer last", 0);
    assert_steps_taken(run, 4);
}

static void a_32_bit_child_runs_uncounted_and_is_listed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) native = run_command("sh -c 'exits-i386; echo $?'");
    if (!g_str_equal(native->output, "3\n"))
        test_skip("32-bit programs: this kernel runs none");
    g_autoptr(Run) run = count_run("", "sh -c 'exits-i386; echo $?'", 0);
    assert_same_behaviour(run, native);
    assert_some_row(run, "skipped WHERE what GLOB '*exits-i386*' AND reason GLOB '*32-bit*'");
}

static void a_set_user_id_child_keeps_its_user_and_is_counted_or_listed(G_GNUC_UNUSED void **state)
{
    need_root("giving a file to another user");
    run_free(run_native("install -o 65534 -m 4700 /usr/bin/id other-id"));
    g_autoptr(Run) native = run_native("env ./other-id -u");
    g_autoptr(Run) run = count_run("", "env ./other-id -u", 0);
    assert_int_equal(unlink("other-id"), 0);
    assert_same_behaviour(run, native);
    if (!g_str_equal(native->output, "65534\n"))
        test_skip("set-user-ID programs: the bit has no effect here");
    if (query_number(run, "SELECT count(*) FROM functions WHERE module = 'other-id'") == 0)
        assert_some_row(run, "skipped WHERE what GLOB '*other-id*'");
}

static void a_child_in_namespaces_of_its_own_is_counted(G_GNUC_UNUSED void **state)
{
    const char *container = "unshare --user --map-root-user --net --pid --fork --mount-proc";
    g_autoptr(Run) trial = run_command("%s true", container);
    if (trial->status != 0)
        test_skip("namespaces: this machine allows none");
    g_autofree char *command = g_strdup_printf("%s endings execs", container);
    g_autoptr(Run) run = count_and_compare(command, 0);
    assert_steps_taken(run, 2);

    g_autoptr(Run) denied = run_start("deny pidfd_getfd %d " COUNT " -- %s", EPERM, command);
    count_finish(denied, 0);
    assert_some_row(denied, "skipped WHERE what GLOB '*endings' AND reason GLOB '*untranslated*'");
}

static void the_link_to_its_own_file_leads_to_the_program(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("self_view execs_itself");
    assert_runs_as_alone("self_view-static execs_itself");
}

static void libraries_are_found_beside_the_program_and_beside_each_other(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("hazards plugin_by_origin");
}

static void its_command_line_in_proc_is_its_own(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("self_view command_line 'two words' ''");
}

static void every_view_of_the_auxiliary_vector_describes_the_program(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("self_view auxiliary_vector");
    assert_runs_as_alone("self_view-static-pie auxiliary_vector");
}

static void each_libc_has_its_threads_signals_children_and_a_break_that_grows(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("self_view libc_services");
    assert_runs_as_alone("self_view-static libc_services");
    assert_runs_as_alone("self_view-static-pie libc_services");
    assert_runs_as_alone("self_view-musl libc_services");
    assert_runs_as_alone("self_view-musl-static libc_services");
}

static void the_vdso_gives_right_values_under_its_own_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("self_view clocks", 0);
    assert_some_row(run, "functions WHERE module = '[vdso]' AND function GLOB '*clock_gettime' AND calls = %f",
                    run_truth(run, "calls", "reads_clock"));
    assert_some_row(run, "functions WHERE module = '[vdso]' AND function GLOB '*getcpu' AND calls = %f",
                    run_truth(run, "asked", "cpu"));
}

/* Sonde turns address randomisation off, which shows in the personality. */
static char *without_personality(const Run *run)
{
    g_autoptr(GRegex) personality = g_regex_new("personality \\w+", 0, 0, NULL);
    return g_regex_replace_literal(personality, run->output, -1, 0, "", 0, NULL);
}

static void the_target_inherits_what_it_would_alone(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) native = run_native("unusually process inheritance '' 'two words'");
    g_autoptr(Run) run = run_start("unusually " COUNT " -- process inheritance '' 'two words'");
    count_finish(run, 0);
    g_autofree char *inherited = without_personality(run);
    g_autofree char *expected = without_personality(native);
    assert_same_lines(run, inherited, expected);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_of_many_threads_has_a_tree_of_its_own),
        cmocka_unit_test(a_thread_from_a_raw_clone3_has_its_maker_as_root),
        cmocka_unit_test(racing_threads_lose_no_calls),
        cmocka_unit_test(thousands_of_brief_threads_lose_no_calls),
        cmocka_unit_test(threads_that_wait_for_each_other_by_spinning_make_progress),
        cmocka_unit_test(counters_for_each_cpu_add_up_with_or_without_rseq),
        cmocka_unit_test(a_failed_clone_leaves_nothing_behind),
        cmocka_unit_test(a_child_without_a_stack_of_its_own_runs_on_its_parents),
        cmocka_unit_test(the_parent_of_a_vfork_returns_whether_or_not_the_exec_works),
        cmocka_unit_test(forked_children_count_apart_from_their_parent),
        cmocka_unit_test(a_fork_among_busy_threads_gives_a_working_child),
        cmocka_unit_test(an_exec_starts_a_new_root_and_passes_on_what_it_should),
        cmocka_unit_test(any_thread_may_exec),
        cmocka_unit_test(a_descriptor_that_closes_on_exec_can_be_executed),
        cmocka_unit_test(a_failed_exec_gives_the_kernels_error_and_counting_goes_on),
        cmocka_unit_test(closing_every_descriptor_and_changing_folder_loses_nothing),
        cmocka_unit_test(a_script_is_followed_through_its_interpreters_to_its_programs),
        cmocka_unit_test(a_32_bit_child_runs_uncounted_and_is_listed),
        cmocka_unit_test(a_set_user_id_child_keeps_its_user_and_is_counted_or_listed),
        cmocka_unit_test(a_child_in_namespaces_of_its_own_is_counted),
        cmocka_unit_test(the_link_to_its_own_file_leads_to_the_program),
        cmocka_unit_test(libraries_are_found_beside_the_program_and_beside_each_other),
        cmocka_unit_test(its_command_line_in_proc_is_its_own),
        cmocka_unit_test(every_view_of_the_auxiliary_vector_describes_the_program),
        cmocka_unit_test(each_libc_has_its_threads_signals_children_and_a_break_that_grows),
        cmocka_unit_test(the_vdso_gives_right_values_under_its_own_names),
        cmocka_unit_test(the_target_inherits_what_it_would_alone),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

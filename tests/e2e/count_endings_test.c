/* However a counted program ends, or fails to start, the status and the counts so far are right. */
#include "support/translated.h"

#include <errno.h>
#include <signal.h>

#define KILLED_BY(number) (128 + (number))

static void assert_steps_were_kept(const Run *run)
{
    assert_exact_calls(run, "step", run_truth(run, "each", "takes_steps"));
}

static void assert_ends_as_alone(const char *command, int status)
{
    g_autoptr(Run) run = count_and_compare(command, status);
    assert_steps_were_kept(run);
}

static void any_thread_may_end_the_process(G_GNUC_UNUSED void **state)
{
    assert_ends_as_alone("endings exits_from_thread", 9);
}

static void the_first_thread_may_leave_before_the_others(G_GNUC_UNUSED void **state)
{
    assert_ends_as_alone("endings first_thread_leaves", 0);
}

static void a_program_that_aborts_or_kills_itself_keeps_its_counts(G_GNUC_UNUSED void **state)
{
    assert_ends_as_alone("endings aborts", KILLED_BY(SIGABRT));
    assert_ends_as_alone("endings is_killed", KILLED_BY(SIGKILL));
}

static void the_block_of_a_fatal_fault_counts_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("endings faults", KILLED_BY(SIGSEGV));
    assert_steps_were_kept(run);
    assert_some_row(run, "blocks WHERE function = 'faults' AND offset = 0 AND instructions = 4 AND count = 1");
}

static void a_fault_that_cannot_reach_its_handler_is_fatal(G_GNUC_UNUSED void **state)
{
    assert_ends_as_alone("endings faults_while_blocked", KILLED_BY(SIGSEGV));
    assert_ends_as_alone("endings faults_without_stack", KILLED_BY(SIGSEGV));
}

static void assert_profile_after_signal(int number, bool to_whole_group)
{
    g_autoptr(Run) run = run_start(COUNT " -- endings waits");
    run_await_output(run, "waiting");
    assert_true(g_file_get_contents(run->output_path, &run->output, NULL, NULL));
    pid_t target = (pid_t)run_truth(run, "process", "id");
    g_clear_pointer(&run->output, g_free);
    assert_int_equal(kill(to_whole_group ? -run->pid : target, number), 0);
    count_finish(run, KILLED_BY(number));
    assert_steps_were_kept(run);
}

static void a_target_killed_from_outside_keeps_its_counts(G_GNUC_UNUSED void **state)
{
    assert_profile_after_signal(SIGKILL, false);
}

static void ctrl_c_gives_a_profile(G_GNUC_UNUSED void **state)
{
    assert_profile_after_signal(SIGINT, true);
}

static void a_child_that_outlives_the_command_goes_on_and_is_counted_or_listed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "endings leaves_a_child", 5);
    run_await_output(run, "the child went on");
    if (query_number(run, "SELECT count(*) FROM skipped") == 0)
        assert_exact_calls(run, "step", 2 * run_truth(run, "each", "takes_steps"));
}

static void a_process_whose_memory_is_still_in_use_has_ended_all_the_same(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "endings leaves_its_memory", 0);
    int pid = (int)run_truth(run, "process", "id");
    run_await_output(run, "the keeper is done");
    assert_int_equal(query_number(run, "SELECT count(*) FROM skipped WHERE what = 'process %d'", pid), 0);
}

static void assert_stopped(const char *command, const char *regex)
{
    g_autoptr(Run) run = count_run("", command, 125);
    assert_says(run, regex);
    assert_query_text(run, ".", "SELECT value FROM run WHERE key = 'stopped_by'");
    assert_steps_were_kept(run);
}

static void an_undecodable_instruction_is_reported_with_its_bytes(G_GNUC_UNUSED void **state)
{
    assert_stopped("endings undecodable", "(?i)62 ?f3 ?7c ?48 ?fe");
}

static void an_undecodable_instruction_in_a_child_is_reported_too(G_GNUC_UNUSED void **state)
{
    assert_stopped("sh -c 'endings undecodable; true'", "(?i)62 ?f3 ?7c ?48 ?fe");
}

static void far_jumps_old_system_calls_and_the_trap_flag_are_refused_aloud(G_GNUC_UNUSED void **state)
{
    assert_stopped("endings far_jump", "(?i)ff ?2c ?24");
    assert_stopped("endings old_system_call", "(?i)cd ?80");
    assert_stopped("endings trap_flag", "trap flag");
}

static void assert_refused(const char *arguments, int status, const char *regex)
{
    g_autoptr(Run) run = run_command(COUNT " %s", arguments);
    assert_status(run, status);
    assert_says_one_line(run, regex);
    assert_null(run->profile);
}

static void a_bad_limit_on_contexts_is_125_and_starts_nothing(G_GNUC_UNUSED void **state)
{
    static const char *const limits[] = {"0", "-5", "many", "1.5", "1,5M", "''", "99999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *arguments = g_strdup_printf("--max-contexts %s -- echo started", limits[i]);
        assert_refused(arguments, 125, "--max-contexts");
    }
}

static void without_ptrace_the_cause_is_named_and_nothing_runs(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("deny ptrace %d sonde count -o /dev/null -- echo ran", EPERM);
    assert_status(run, 125);
    assert_says_one_line(run, "needs ptrace.*sonde doctor");
}

static void a_program_goes_on_into_new_code_and_execs_after_sonde_is_killed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_start("sonde count -o /dev/null -- bash -c 'echo ready; while [ -e /proc/$PPID/fd/2 ];"
                                   " do :; done; printf \"%%.1f \" 2.5; exec echo went on'");
    run_await_output(run, "ready");
    kill(run->pid, SIGKILL);
    run_await_output(run, "2.5 went on");
}

static void where_addresses_must_stay_random_the_profile_says_so(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_start("deny personality %d " COUNT " -- true", EPERM);
    count_finish(run, 0);
    assert_run_value(run, "layout_fixed", 0);
}

static void a_running_process_cannot_be_counted(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) sleeper = run_start("sleep 100");
    g_autofree char *arguments = g_strdup_printf("-p %d", sleeper->pid);
    assert_refused(arguments, 125, "-p|attach|running");
}

static void a_command_that_cannot_run_has_a_shells_status(G_GNUC_UNUSED void **state)
{
    assert_refused("-- no-such-command", 127, "no-such-command");
    assert_true(g_file_set_contents("unmarked", "#!/bin/sh\necho started\n", -1, NULL));
    assert_refused("-- ./unmarked", 126, "unmarked");
}

static void the_parent_of_a_vfork_goes_on_when_its_child_cannot_be_translated(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "endings undecodable_after_vfork", 125);
    assert_non_null(strstr(run->output, "the parent went on"));
}

static void a_limit_on_memory_reads_back_and_is_said_not_to_hold(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) native = run_native("endings limits_memory");
    g_autoptr(Run) run = count_run("", "endings limits_memory", 0);
    assert_same_behaviour(run, native);
    assert_query_text(run, "^a limit on memory$", "SELECT group_concat(what) FROM skipped");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_thread_may_end_the_process),
        cmocka_unit_test(the_first_thread_may_leave_before_the_others),
        cmocka_unit_test(a_program_that_aborts_or_kills_itself_keeps_its_counts),
        cmocka_unit_test(the_block_of_a_fatal_fault_counts_whole),
        cmocka_unit_test(a_fault_that_cannot_reach_its_handler_is_fatal),
        cmocka_unit_test(a_target_killed_from_outside_keeps_its_counts),
        cmocka_unit_test(ctrl_c_gives_a_profile),
        cmocka_unit_test(a_child_that_outlives_the_command_goes_on_and_is_counted_or_listed),
        cmocka_unit_test(a_process_whose_memory_is_still_in_use_has_ended_all_the_same),
        cmocka_unit_test(an_undecodable_instruction_is_reported_with_its_bytes),
        cmocka_unit_test(an_undecodable_instruction_in_a_child_is_reported_too),
        cmocka_unit_test(far_jumps_old_system_calls_and_the_trap_flag_are_refused_aloud),
        cmocka_unit_test(a_bad_limit_on_contexts_is_125_and_starts_nothing),
        cmocka_unit_test(without_ptrace_the_cause_is_named_and_nothing_runs),
        cmocka_unit_test(a_program_goes_on_into_new_code_and_execs_after_sonde_is_killed),
        cmocka_unit_test(where_addresses_must_stay_random_the_profile_says_so),
        cmocka_unit_test(a_running_process_cannot_be_counted),
        cmocka_unit_test(a_command_that_cannot_run_has_a_shells_status),
        cmocka_unit_test(the_parent_of_a_vfork_goes_on_when_its_child_cannot_be_translated),
        cmocka_unit_test(a_limit_on_memory_reads_back_and_is_said_not_to_hold),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

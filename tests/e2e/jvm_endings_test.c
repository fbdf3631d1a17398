/* However a JVM ends, the status is its own and the profile holds all that ran, shutdown hooks included. */
#include "support/jvm.h"

#include <signal.h>

#define KILLED_BY(number) (128 + (number))

static void assert_ends_with(Run *run, int status, bool runs_hooks)
{
    count_finish(run, status);
    assert_run_value(run, "exit_status", status);
    assert_sonde_is_unseen(run);
    assert_int_equal(strstr(run->output, "hook steps") != NULL, runs_hooks);
    assert_exact_calls(run, STEP, run_truth(run, "calls", STEP) + (runs_hooks ? run_truth(run, "hook", "steps") : 0));
}

static void main_may_return(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_start(COUNT " -- java demo.Endings returns");
    assert_ends_with(run, 0, true);
}

static void system_exit_gives_a_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_start(COUNT " -- java demo.Endings exits");
    assert_ends_with(run, 3, true);
}

static void runtime_halt_gives_a_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_start(COUNT " -- java demo.Endings halts");
    assert_ends_with(run, 4, false);
}

static void an_uncaught_exception_is_printed_as_alone_and_gives_a_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) alone = run_command("java demo.Endings throws");
    assert_says(alone, "IllegalStateException");
    g_autoptr(Run) run = run_start(COUNT " -- java demo.Endings throws");
    assert_ends_with(run, alone->status, true);
    assert_true(g_str_has_prefix(run->errors, alone->errors));
}

static void assert_profile_after_signal(int number, bool to_whole_group)
{
    g_autoptr(Run) run = run_start(COUNT " -- java demo.Endings waits");
    run_await_output(run, "waiting");
    assert_true(g_file_get_contents(run->output_path, &run->output, NULL, NULL));
    pid_t jvm = (pid_t)run_truth(run, "process", "id");
    g_clear_pointer(&run->output, g_free);
    assert_int_equal(kill(to_whole_group ? -run->pid : jvm, number), 0);
    assert_ends_with(run, KILLED_BY(number), number != SIGKILL);
}

static void sigterm_gives_a_profile(G_GNUC_UNUSED void **state)
{
    assert_profile_after_signal(SIGTERM, false);
}

static void ctrl_c_gives_a_profile(G_GNUC_UNUSED void **state)
{
    assert_profile_after_signal(SIGINT, true);
}

static void a_killed_jvm_keeps_its_counts(G_GNUC_UNUSED void **state)
{
    assert_profile_after_signal(SIGKILL, false);
}

static void a_launch_that_fails_has_the_launchers_message_and_status(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) alone = run_command("java -XX:+NoSuchOption demo.Steps");
    assert_says(alone, "NoSuchOption");
    g_autoptr(Run) run = run_command(COUNT " -- java -XX:+NoSuchOption demo.Steps");
    assert_same_behaviour(run, alone);
    assert_true(g_str_has_prefix(run->errors, alone->errors));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(main_may_return),
        cmocka_unit_test(system_exit_gives_a_profile),
        cmocka_unit_test(runtime_halt_gives_a_profile),
        cmocka_unit_test(an_uncaught_exception_is_printed_as_alone_and_gives_a_profile),
        cmocka_unit_test(sigterm_gives_a_profile),
        cmocka_unit_test(ctrl_c_gives_a_profile),
        cmocka_unit_test(a_killed_jvm_keeps_its_counts),
        cmocka_unit_test(a_launch_that_fails_has_the_launchers_message_and_status),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

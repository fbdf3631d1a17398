/* The target inherits what it would alone and ends as it would alone, and however it ends there is a profile. */
#include "support/query.h"

#include <signal.h>
#include <stdio.h>

/* Given a sampler, `diagnose` both samples and patches. Otherwise `probe` keeps a probe in throughout. */
static bool is_sampling(void **state)
{
    return strstr(*state, "--sampler") != NULL;
}

/* The start of a command line, up to the target. */
static const char *sonde(void **state)
{
    static char line[200];
    snprintf(line, sizeof line, "sonde %s %s --budget none -o " PROFILE " --",
             is_sampling(state) ? "diagnose" : "probe -f some_work", (char *)*state);
    return line;
}

static void assert_ended_with_profile(void **state, const Run *run, int status)
{
    assert_status(run, status);
    assert_query_text(run, "^ok$", "PRAGMA integrity_check");
    assert_query_between(run, status, status, "SELECT value FROM run WHERE key = 'exit_status'");
    if (is_sampling(state))
        assert_stacks(run, ";some_work$", ";main;");
    else
        assert_exact_calls(run, "some_work", run_truth(run, "calls", "some_work"));
}

/* The environment is one of our own, which keeps the user's out of the log of a failure. */
static void assert_inherits_the_same(void **state, const char *launcher)
{
    const char *environment = "env -i 'PATH=" SONDE_DIR ":" PROGRAMS_DIR "' EMPTY= 'SPACED=a b' LC_ALL=C.UTF-8";
    const char *target = "process inheritance '' 'a b' --budget -- -o \xff";
    g_autoptr(Run) native = run_command("%s %s %s", environment, launcher, target);
    g_autoptr(Run) run = run_command("%s %s %s %s", environment, launcher, sonde(state), target);
    assert_same_behaviour(run, native);
    assert_ended_with_profile(state, run, 0);
}

static void arguments_environment_descriptors_and_signals_are_as_native(void **state)
{
    assert_inherits_the_same(state, "");
}

static void blocked_and_ignored_signals_and_a_closed_input_are_as_native(void **state)
{
    assert_inherits_the_same(state, "unusually");
}

static void the_standard_streams_are_the_targets(void **state)
{
    g_autoptr(Run) native = run_native("sh -c 'seq 50000 | process echoes'");
    g_autoptr(Run) run = run_command("sh -c 'seq 50000 | %s process echoes'", sonde(state));
    assert_same_behaviour(run, native);
    assert_true(g_str_has_prefix(run->errors, native->errors));
}

/* The reader ends the target, but only once it has seen the end of its output. */
static void a_stream_that_the_target_closes_is_closed(void **state)
{
    g_autoptr(Run) run = run_command(
        "sh -c 'mkfifo done; %s sh -c \"exec >&-; read line <done\" | { cat; echo >done; }; rm done'", sonde(state));
    assert_status(run, 0);
    assert_query_between(run, 0, 0, "SELECT value FROM run WHERE key = 'exit_status'");
}

static void sonde_exits_with_the_targets_status(void **state)
{
    g_autoptr(Run) run = run_command("%s process exits_with_42", sonde(state));
    assert_ended_with_profile(state, run, 42);
}

static void a_crash_gives_128_plus_the_signal_and_a_profile(void **state)
{
    static const struct {
        const char *scenario;
        int signal;
    } crashes[] = {{"faults", SIGSEGV}, {"aborts", SIGABRT}, {"is_killed", SIGKILL}};
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++) {
        g_autoptr(Run) run = run_command("%s process %s", sonde(state), crashes[i].scenario);
        assert_ended_with_profile(state, run, 128 + crashes[i].signal);
    }
}

/* A terminal sends SIGINT to the whole foreground group. */
static Run *run_and_interrupt(void **state, const char *scenario)
{
    Run *run = run_start("%s process %s", sonde(state), scenario);
    run_await_output(run, "waiting");
    assert_int_equal(kill(-run->pid, SIGINT), 0);
    run_finish(run);
    return run;
}

static void ctrl_c_ends_the_target_and_leaves_a_profile(void **state)
{
    g_autoptr(Run) run = run_and_interrupt(state, "awaits_interrupt");
    assert_ended_with_profile(state, run, 128 + SIGINT);
}

static void a_target_that_handles_ctrl_c_gets_it_once_and_is_waited_for(void **state)
{
    g_autoptr(Run) run = run_and_interrupt(state, "survives_interrupt");
    assert_ended_with_profile(state, run, 3);
    assert_non_null(strstr(run->output, "tidied up"));
}

static void a_signal_to_sonde_alone_is_passed_on(void **state)
{
    g_autoptr(Run) run = run_start("%s process awaits_interrupt", sonde(state));
    run_await_output(run, "waiting");
    assert_int_equal(kill(run->pid, SIGTERM), 0);
    run_finish(run);
    assert_ended_with_profile(state, run, 128 + SIGTERM);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_environment_descriptors_and_signals_are_as_native),
        cmocka_unit_test(blocked_and_ignored_signals_and_a_closed_input_are_as_native),
        cmocka_unit_test(the_standard_streams_are_the_targets),
        cmocka_unit_test(a_stream_that_the_target_closes_is_closed),
        cmocka_unit_test(sonde_exits_with_the_targets_status),
        cmocka_unit_test(a_crash_gives_128_plus_the_signal_and_a_profile),
        cmocka_unit_test(ctrl_c_ends_the_target_and_leaves_a_profile),
        cmocka_unit_test(a_target_that_handles_ctrl_c_gets_it_once_and_is_waited_for),
        cmocka_unit_test(a_signal_to_sonde_alone_is_passed_on),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

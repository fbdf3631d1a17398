/* Samples are right, and harmless, on programs that mislead or upset other samplers. */
#include "support/service.h"

#include <arpa/inet.h>
#include <math.h>
#include <unistd.h>

static Run *record(void **state, const char *command)
{
    return run_sonde("record %s --budget none -- %s", (char *)*state, command);
}

/* Within three standard errors of the truth, and a point for the clock calls between the parts. */
static void assert_split_is_30_to_70(const Run *run)
{
    double samples = query_stacks(run, ";(short|long)_part(;|$)");
    double error = 3 * sqrt(0.3 * 0.7 / samples) + 0.01;
    assert_true(samples > 100);
    assert_query_between(run, 0.3 - error, 0.3 + error,
                         "SELECT 1.0 * sum(total_ns * (function = 'short_part')) / sum(total_ns) FROM functions"
                         " WHERE function IN ('short_part', 'long_part')");
}

static void a_cycle_of_ten_milliseconds_is_not_sampled_in_step(void **state)
{
    g_autoptr(Run) run = record(state, "sampled cycles");
    assert_split_is_30_to_70(run);
}

static void a_thousand_brief_children_are_sampled_evenly(void **state)
{
    if (strstr(*state, "ptrace"))
        test_skip("brief children: the ptrace sampler is documented to miss them");
    g_autoptr(Run) run = record(state, "sampled brief_children");
    assert_split_is_30_to_70(run);
}

static void work_on_every_kind_of_core_appears(void **state)
{
    g_autoptr(Run) run = record(state, "sampled pinned");
    g_auto(GStrv) threads = run_truth_names(run, "running");
    assert_int_equal(g_strv_length(threads), 2);
    for (char **thread = threads; *thread; thread++)
        assert_query_between(run, 0.7 * run_truth(run, "running", *thread), 1.3 * run_truth(run, "running", *thread),
                             "SELECT sum(self_ns) FROM contexts WHERE thread = %s AND function = 'burn_on_cpu'",
                             *thread);
}

static void polls_forks_and_the_programs_own_profiling_timer_are_undisturbed(void **state)
{
    g_autoptr(Run) native = run_native("sampled touchy");
    g_autoptr(Run) run = record(state, "sampled touchy");
    assert_same_behaviour(run, native);
}

static void generated_code_is_named_from_its_map_file(void **state)
{
    static const char *const names[] = {"first function (with spaces)", "second", "third, where the first was", "late"};
    g_autoptr(Run) run = record(state, "sampled jit");
    g_autofree char *map = g_strdup_printf("/tmp/perf-%.0f.map", run_truth(run, "map", "pid"));
    unlink(map);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_query_between(run, 150e6, 450e6, "SELECT self_ns FROM functions WHERE function = %Q", names[i]);
    assert_stacks(run, ";second$", ";main;");
}

static void of_two_thousand_threads_only_the_busy_one_has_cpu_time(void **state)
{
    g_autoptr(Run) service = service_start("waits two_thousand_threads 100000");
    g_autoptr(Run) run =
        run_command("prlimit --nofile=128 sonde diagnose %s --budget 200%% -o " PROFILE " -p %d --duration 1500ms",
                    (char *)*state, service->pid);
    assert_status(run, 0);
    assert_query_between(run, 1, 1, "SELECT count(DISTINCT thread) FROM samples WHERE state = 'running'");
    assert_query_between(run, 1999, 1999, "SELECT count(*) FROM threads WHERE idle");
    assert_top_finding(run, "cpu", "compute", NULL);
    assert_stacks(run, ";await_jobs;", ";pthread_cond_wait");
}

static void two_profilers_share_a_little_locked_memory(void **state)
{
    const char *start = "prlimit --memlock=65536 sonde record --budget none";
    g_autoptr(Run) other =
        run_start("%s %s %s -o other.sonde -- sampled cycles", as_ordinary_user(), start, (char *)*state);
    g_autoptr(Run) run = run_command("%s %s -o " PROFILE " -- sampled cycles", as_ordinary_user(), start);
    run_finish(other);
    /* The one that insists on perf may come second. */
    if (other->status != 0)
        assert_says_one_line(other, "raise ulimit -l");
    assert_status(run, 0);
    assert_stacks(run, ";long_part", ";main;");
    assert_some_row(run, "run WHERE key = 'samples_lost' AND value >= 0");
}

/* Our own listener, which would never answer. */
static void no_debuginfod_server_is_ever_asked(void **state)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    assert_true(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    g_autoptr(Run) run = run_command("env DEBUGINFOD_URLS=http://127.0.0.1:%d sonde diagnose %s -o " PROFILE
                                     " -- counted-stripped plain",
                                     ntohs(address.sin_port), (char *)*state);
    assert_status(run, 0);
    assert_int_equal(accept(listener, NULL, NULL), -1);
    close(listener);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_of_ten_milliseconds_is_not_sampled_in_step),
        cmocka_unit_test(a_thousand_brief_children_are_sampled_evenly),
        cmocka_unit_test(work_on_every_kind_of_core_appears),
        cmocka_unit_test(polls_forks_and_the_programs_own_profiling_timer_are_undisturbed),
        cmocka_unit_test(generated_code_is_named_from_its_map_file),
        cmocka_unit_test(of_two_thousand_threads_only_the_busy_one_has_cpu_time),
        cmocka_unit_test(two_profilers_share_a_little_locked_memory),
        cmocka_unit_test(no_debuginfod_server_is_ever_asked),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

/* Sonde comes to a running service, measures it, and leaves it as it was, however the visit ends. */
#include "support/service.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void probes_count_and_then_leave_the_code_byte_for_byte(G_GNUC_UNUSED void **state)
{
    static const char *const services[] = {"service steady", "service-static steady", "service-musl steady"};
    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        g_autoptr(Run) service = service_start(services[i]);
        g_autofree char *code = service_code(service);
        g_autoptr(Run) run = service_visit(service, 100, "sonde probe --time --budget none -f serve -f '*write*'");
        assert_code_is(service, code);
        service_stop(service);
        assert_query_between(run, 1, run_truth(service, "count", "served"),
                             "SELECT calls FROM functions WHERE function = 'serve' AND exact AND calls_timed > 0");
        assert_no_row(run, "run WHERE key = 'exit_status'");
    }
}

static void ctrl_c_and_ctrl_z_detach_and_save_a_profile(G_GNUC_UNUSED void **state)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGTSTP};
    g_autoptr(Run) service = service_start("service steady");
    g_autofree char *code = service_code(service);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(Run) run = run_start("sonde diagnose --budget none -o " PROFILE " -p %d", service->pid);
        service_await_probes(service, run);
        kill(run->pid, signals[i]);
        run_finish(run);
        assert_status(run, 0);
        assert_query_text(run, "^signal$", "SELECT value FROM run WHERE key = 'detached_by'");
        assert_some_row(run, "functions WHERE function = 'serve' AND self_ns > 0");
        assert_code_is(service, code);
    }
    service_stop(service);
}

static void descendants_old_and_new_are_measured(G_GNUC_UNUSED void **state)
{
    static const char *const samplers[] = {"auto", "ptrace"};
    g_autoptr(Run) service = service_start("service family");
    for (size_t i = 0; i < G_N_ELEMENTS(samplers); i++) {
        g_autoptr(Run) run =
            run_sonde("record --sampler %s --budget none -p %d --duration 1.5", samplers[i], service->pid);
        assert_stacks(run, ";old_child_works;", ";main;");
        assert_stacks(run, ";new_child_works;", ";main;");
    }
    g_autoptr(Run) run = run_sonde("probe --budget none -f new_child_works -p %d --duration 1s", service->pid);
    assert_query_between(run, 1, 11, "SELECT calls FROM functions WHERE function = 'new_child_works'");
    service_stop(service);
}

static void a_second_sonde_is_refused_by_name(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service steady");
    g_autoptr(Run) first = run_start("sonde probe --budget none -f serve -o first.sonde -p %d", service->pid);
    service_await_probes(service, first);
    g_autoptr(Run) second = run_command("sonde record -o " PROFILE " -p %d", service->pid);
    g_autofree char *rival = g_strdup_printf("another sonde \\(pid %d\\)", first->pid);
    assert_status(second, 125);
    assert_says_one_line(second, rival);
    service_stop(service);
    run_finish(first);
    assert_status(first, 0);
    assert_says(first, "ended while sonde was attached");
}

/* The test plays the minder of a sonde that has left, too starved to drop that one's claim or to let go of a thread. */
static void what_an_earlier_sonde_has_yet_to_let_go_of_is_waited_for(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service steady");
    g_autoptr(Run) earlier = run_native("true");
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", service->pid);
    int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(fcntl(memory, F_OFD_SETLK, &(struct flock){F_RDLCK, .l_start = earlier->pid, .l_len = 1}), 0);
    char own_name[16];
    prctl(PR_GET_NAME, own_name);
    prctl(PR_SET_NAME, "sonde-minder");
    assert_int_equal(ptrace(PTRACE_SEIZE, service->pid, NULL, NULL), 0);
    g_autoptr(Run) run = run_start("sonde record -o " PROFILE " -p %d --duration 10ms", service->pid);
    g_usleep(150000);
    close(memory);
    g_usleep(150000);
    ptrace(PTRACE_INTERRUPT, service->pid, NULL, NULL);
    waitpid(service->pid, NULL, 0);
    ptrace(PTRACE_DETACH, service->pid, NULL, NULL);
    prctl(PR_SET_NAME, own_name);
    run_finish(run);
    assert_status(run, 0);
    service_stop(service);
}

static void a_later_sonde_cleans_up_after_one_that_was_killed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service steady");
    g_autofree char *code = service_code(service);
    g_autoptr(Run) killed = run_start("sonde probe --time --budget none -f serve -o never.sonde -p %d", service->pid);
    service_await_probes(service, killed);
    g_usleep(100000); /* so that its buffers are full, and stay so */
    kill(killed->pid, SIGKILL);
    run_finish(killed);
    g_autofree char *patched = service_code(service);
    assert_string_not_equal(patched, code);
    g_autoptr(Run) run = run_sonde("record -p %d --duration 50ms", service->pid);
    assert_says(run, "earlier sonde");
    assert_code_is(service, code);
    service_stop(service);
}

/* The instants sweep the whole of a short visit. A kill inside a stop may show as one EINTR or short transfer. */
static void a_service_survives_sondes_death_at_any_instant(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service loaded");
    for (int i = 0; i < 40; i++) {
        g_autoptr(Run) run =
            run_start("sonde probe --time --budget none -f serve -o never.sonde -p %d --duration 5ms", service->pid);
        g_usleep(g_random_int_range(0, 3000) + i * 2000);
    }
    g_autoptr(Run) run = run_sonde("probe --budget none -f serve -p %d --duration 200ms", service->pid);
    assert_some_row(run, "functions WHERE function = 'serve' AND calls > 0");
    service_end(service);
    assert_true(run_truth(service, "faults", "wrong") == 0 && run_truth(service, "faults", "lost_signals") == 0);
}

static void many_visits_cause_no_eintr_no_short_transfer_and_lose_no_signal(G_GNUC_UNUSED void **state)
{
    static const char *const services[] = {"service loaded", "service-static loaded", "service-musl loaded"};
    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        g_autoptr(Run) service = service_start(services[i]);
        for (int visit = 0; visit < 12; visit++) {
            const char *command = visit % 4 ? "probe --time -f serve -f malloc -f dlopen" : "diagnose --sampler ptrace";
            run_free(run_sonde("%s --budget none -p %d --duration 30ms", command, service->pid));
        }
        service_stop(service);
        assert_true(run_truth(service, "count", "signals") > 100);
    }
}

/* It is traced for as long as it takes to get a CPU and stop, and meanwhile its signals wake the other threads. */
static void a_starved_first_thread_brings_no_harm_to_the_others(G_GNUC_UNUSED void **state)
{
    int cpu = sched_getcpu();
    g_autofree char *hog_line = g_strdup_printf("taskset -c %d service steady", cpu);
    g_autofree char *service_line = g_strdup_printf("taskset -c %d service loaded", cpu);
    g_autoptr(Run) service = service_start(service_line);
    g_autoptr(Run) hog = service_start(hog_line);
    assert_int_equal(setpriority(PRIO_PROCESS, (id_t)service->pid, 19), 0);
    for (int visit = 0; visit < 6; visit++)
        run_free(run_command("sonde probe -f serve -o " PROFILE " -p %d --duration 30ms", service->pid));
    service_stop(hog);
    service_stop(service);
}

/* /proc shows no call for a thread that waits for a CPU, so it is hard to know that this one needs looking after. */
static void a_transfer_that_is_never_seen_asleep_is_not_cut_short(G_GNUC_UNUSED void **state)
{
    g_autofree char *line = g_strdup_printf("taskset -c %d service pumping", sched_getcpu());
    g_autoptr(Run) service = service_start(line);
    for (int visit = 0; visit < 4; visit++)
        run_free(run_sonde("record --sampler ptrace --budget none -p %d --duration 100ms", service->pid));
    service_stop(service);
}

/* Halfway through, so a wait that began anew would end half its time late. */
static void timed_waits_keep_deadlines_that_began_before_and_end_after_the_visit(G_GNUC_UNUSED void **state)
{
    if (!g_file_test("/proc/self/sched", G_FILE_TEST_EXISTS))
        test_skip("deadlines: this kernel doesn't show when a wait began");
    g_autoptr(Run) service = service_start("service deadlines");
    g_autoptr(Run) run = run_sonde("probe --budget none -f serve -p %d --duration 100ms", service->pid);
    run_finish(service);
    assert_no_faults(service);
    g_auto(GStrv) kinds = run_truth_names(service, "waited");
    assert_int_equal(g_strv_length(kinds), 4);
    for (char **kind = kinds; *kind; kind++)
        if (run_truth(service, "waited", *kind) > 4400)
            run_fail(service, "wait %s began anew", *kind);
}

static bool is_stopped(const void *service)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", ((const Run *)service)->pid);
    g_autofree char *stat = NULL;
    return g_file_get_contents(path, &stat, NULL, NULL) && strstr(stat, ") T ");
}

static void a_stopped_process_stays_stopped(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service steady");
    g_autofree char *code = service_code(service);
    kill(service->pid, SIGSTOP);
    run_await(service, is_stopped, service);
    run_free(run_sonde("probe -f serve -p %d --duration 100ms", service->pid));
    run_free(run_sonde("diagnose --sampler ptrace -p %d --duration 100ms", service->pid));
    run_await(service, is_stopped, service);
    assert_code_is(service, code);
    kill(service->pid, SIGCONT);
    service_stop(service);
}

static void a_probed_call_may_outlast_the_visit(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service blocked_call");
    g_autofree char *code = service_code(service);
    g_autoptr(Run) run =
        run_start("sonde probe --time --budget none -f awaits_term -o " PROFILE " -p %d", service->pid);
    service_await_probes(service, run);
    kill(service->pid, SIGUSR1);
    run_await_output(service, "called");
    kill(run->pid, SIGINT);
    run_finish(run);
    assert_exact_calls(run, "awaits_term", 1);
    assert_code_is(service, code);
    service_stop(service);
}

static void a_library_that_takes_anothers_address_keeps_its_bytes_and_its_name(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service reloads");
    g_autoptr(Run) probed = service_visit(service, 500, "sonde probe --time --budget none -f plugin_step");
    assert_some_row(probed, "functions WHERE function = 'plugin_step' AND calls > 0");
    g_autoptr(Run) sampled = service_visit(service, 800, "sonde record --budget none");
    assert_query_between(sampled, 0.25, 4,
                         "SELECT (SELECT 1.0 * self_ns FROM functions WHERE function = 'plugin_step') / self_ns"
                         " FROM functions WHERE function = 'other_step'");
    service_stop(service);
    assert_true(run_truth(service, "count", "served") > 0);
}

static void threads_may_come_and_go_and_the_first_may_have_left(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service leaderless");
    for (int visit = 0; visit < 5; visit++) {
        g_autoptr(Run) run = service_visit(service, 50, "sonde probe --budget none -f serve");
        assert_some_row(run, "functions WHERE function = 'serve' AND calls > 0");
    }
    g_autoptr(Run) run = service_visit(service, 500, "sonde record --budget none");
    assert_some_row(run, "functions WHERE function = 'serve' AND self_ns > 0");
    service_stop(service);
}

static void without_room_for_a_trampoline_the_probe_is_declined(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service no_room");
    g_autoptr(Run) run = run_sonde("probe --budget none -f serve -p %d --duration 100ms", service->pid);
    assert_some_row(run, "skipped WHERE what = 'serve' AND reason LIKE '%%no free memory%%'");
    service_stop(service);
}

static void a_filter_that_would_kill_means_samples_and_no_probes(G_GNUC_UNUSED void **state)
{
    static const char *const services[] = {"service strict", "deny memfd_create kill service steady"};
    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        g_autoptr(Run) service = service_start(services[i]);
        g_autoptr(Run) run = service_visit(service, 700, "sonde diagnose --budget none");
        assert_some_row(run, "findings WHERE function = 'serve'");
        assert_some_row(run, "skipped WHERE what = 'serve' AND reason LIKE '%%seccomp%%'");
        service_stop(service);
    }
}

/* Sonde's own filter is as long as the service's, and allows what the other kills for. */
static void a_filter_of_its_own_is_not_taken_for_sondes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("deny memfd_create kill service steady");
    g_autoptr(Run) run = run_command(
        "deny reboot 1 sonde probe --budget none -f serve -o " PROFILE " -p %d --duration 100ms", service->pid);
    assert_some_row(run, "skipped WHERE reason LIKE '%%--allow-seccomp%%'");
    service_stop(service);
}

static void a_harmless_filter_is_checked_or_vouched_for(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("deny reboot kill service steady");
    g_autoptr(Run) vouched =
        service_visit(service, 50, "deny kcmp 1 sonde probe --allow-seccomp --budget none -f serve");
    assert_some_row(vouched, "functions WHERE calls > 0");
    if (geteuid() == 0) {
        g_autoptr(Run) checked = service_visit(service, 50, "sonde probe --budget none -f serve");
        assert_some_row(checked, "functions WHERE calls > 0");
    }
    service_stop(service);
}

static void assert_refused(const char *command, const char *regex)
{
    g_autoptr(Run) run = run_command("%s -o " PROFILE, command);
    assert_status(run, 125);
    assert_says_one_line(run, regex);
    assert_null(run->profile);
}

static void what_is_no_process_or_no_time_is_refused(G_GNUC_UNUSED void **state)
{
    assert_refused("sonde record -p 2147483647", "no process 2147483647");
    assert_refused("sonde record -p nginx", "no process id");
    assert_refused("sonde record -p 0", "no process id");
    assert_refused("sonde record -p '12 34'", "one process");
    assert_refused("sonde record -p 2147483647 --duration soon", "10s");
    assert_refused("sonde record -p 2147483647 --duration -3s", "out of range");
    assert_refused("sonde diagnose -p 2147483647 --slower-than 1ms", "--within");
    assert_refused("sonde diagnose -p 2147483647 --within f --slower-than 10", "unit");
    assert_refused("sonde record -p 2147483647 true", "both");
}

static void ordinary_spellings_of_a_time_work(G_GNUC_UNUSED void **state)
{
    static const char *const spellings[] = {"60ms", "'60 ms'", "0.06", "0.06s", "'0.06 seconds'", "0.001m", "0s60MS"};
    g_autoptr(Run) service = service_start("service steady");
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(Run) run = run_sonde("record -p %d --duration %s", service->pid, spellings[i]);
        assert_query_between(run, 59e6, 50e9, "SELECT value FROM run WHERE key = 'wall_ns'");
        assert_query_text(run, "^duration$", "SELECT value FROM run WHERE key = 'detached_by'");
    }
    service_stop(service);
}

static void a_process_under_a_debugger_is_refused_and_the_debugger_named(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) service = service_start("service steady");
    assert_int_equal(ptrace(PTRACE_SEIZE, service->pid, NULL, NULL), 0);
    g_autofree char *command = g_strdup_printf("sonde diagnose -p %d", service->pid);
    g_autofree char *debugger = g_strdup_printf("traced by e2e.attach \\(pid %d\\)", getpid());
    assert_refused(command, debugger);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probes_count_and_then_leave_the_code_byte_for_byte),
        cmocka_unit_test(ctrl_c_and_ctrl_z_detach_and_save_a_profile),
        cmocka_unit_test(descendants_old_and_new_are_measured),
        cmocka_unit_test(a_second_sonde_is_refused_by_name),
        cmocka_unit_test(what_an_earlier_sonde_has_yet_to_let_go_of_is_waited_for),
        cmocka_unit_test(a_later_sonde_cleans_up_after_one_that_was_killed),
        cmocka_unit_test(a_service_survives_sondes_death_at_any_instant),
        cmocka_unit_test(many_visits_cause_no_eintr_no_short_transfer_and_lose_no_signal),
        cmocka_unit_test(a_starved_first_thread_brings_no_harm_to_the_others),
        cmocka_unit_test(a_transfer_that_is_never_seen_asleep_is_not_cut_short),
        cmocka_unit_test(timed_waits_keep_deadlines_that_began_before_and_end_after_the_visit),
        cmocka_unit_test(a_stopped_process_stays_stopped),
        cmocka_unit_test(a_probed_call_may_outlast_the_visit),
        cmocka_unit_test(a_library_that_takes_anothers_address_keeps_its_bytes_and_its_name),
        cmocka_unit_test(threads_may_come_and_go_and_the_first_may_have_left),
        cmocka_unit_test(without_room_for_a_trampoline_the_probe_is_declined),
        cmocka_unit_test(a_filter_that_would_kill_means_samples_and_no_probes),
        cmocka_unit_test(a_filter_of_its_own_is_not_taken_for_sondes),
        cmocka_unit_test(a_harmless_filter_is_checked_or_vouched_for),
        cmocka_unit_test(what_is_no_process_or_no_time_is_refused),
        cmocka_unit_test(ordinary_spellings_of_a_time_work),
        cmocka_unit_test(a_process_under_a_debugger_is_refused_and_the_debugger_named),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

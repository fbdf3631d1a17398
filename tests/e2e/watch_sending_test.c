/* `sonde watch` over a long stay: with a real collector, through outages and kills, and as programs come and go. */
#include "support/collector.h"

#include <signal.h>

#define WATCH "sonde watch --budget none --interval 20ms --send-every 200ms --spool spool"
#define WITH_TOKEN "env SONDE_SEND_TOKEN=right-token-0123456789"
#define SELF_NS "SELECT sum(self_ns) FROM functions"

static void the_collector_serves_what_the_device_saw(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = collecting_start("sonde collect --data whole");
    g_autoptr(Run) run =
        run_command(WATCH " --send %s --label 'site=a b' -o " PROFILE " -- phased briefly", collector->url);
    assert_status(run, 0);
    g_autoptr(Run) merged = collecting_merge(collector, "service=phased&label=site=a%20b");
    double self_ns = query_number(run, SELF_NS);
    assert_query_between(merged, 0.999 * self_ns, 1.001 * self_ns, SELF_NS);
    assert_stacks(merged, ";works$", "^;_start;.*;main;briefly;parses;works$");
    assert_run_key(merged, "intervals", query_number(run, "SELECT count(*) FROM intervals"));
    assert_query_between(run, 300, 20000, "SELECT value FROM run WHERE key = 'bytes_sent'");
}

static void what_an_outage_left_in_the_spool_is_sent_by_the_next_run(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector =
        collecting_start(WITH_TOKEN " SONDE_READ_TOKEN=other-token-0123456789 sonde collect --data later");
    g_autoptr(Run) refused = run_command(WATCH " --send %s --service first -- phased briefly", collector->url);
    assert_status(refused, 0);
    assert_says(refused, "0 dropped, and [1-9][0-9]* left in the spool");
    assert_false(g_file_test("phased.sonde", G_FILE_TEST_EXISTS));
    g_autoptr(Run) next = run_command(WITH_TOKEN " " WATCH " --send %s -- sh -c 'exit 7'", collector->url);
    assert_status(next, 7);
    collecting_stop(collector);
    g_autoptr(Collecting) reader = collecting_start("sonde collect --data later");
    g_autoptr(Run) merged = collecting_merge(reader, "service=first");
    double cpu_ns = run_truth(refused, "cpu_ns", "all");
    assert_query_between(merged, 0.85 * cpu_ns, 1.3 * cpu_ns, SELF_NS);
}

static void killing_the_agent_harms_no_target(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = collecting_start("sonde collect --data killed");
    g_autoptr(Run) target = run_start("phased turns");
    for (int round = 0; round < 4; round++) {
        g_autoptr(Run) agent = run_start(WATCH " --send %s -p %d", collector->url, target->pid);
        g_usleep(g_random_int_range(50, 450) * 1000UL);
        kill(agent->pid, SIGKILL);
        run_finish(agent);
    }
    run_finish(target);
    assert_status(target, 0);
    g_autoptr(Run) next = run_command(WATCH " --send %s --service phased -- true", collector->url);
    g_autoptr(Run) merged = collecting_merge(collector, "service=phased");
    assert_query_between(merged, 0, 1.1 * run_truth(target, "cpu_ns", "all"), "SELECT total(self_ns) FROM functions");
}

/* Each holds a descriptor and a mapping, and a deleted one its room on the disk too. */
static void binaries_that_come_and_go_are_let_go_of(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        run_sonde("watch --budget none -- sh -c 'mkdir many; for i in $(seq 200); do ln /bin/true many/$i"
                  " || cp /bin/true many/$i; many/$i; done 2>/dev/null; for i in $(seq 100); do"
                  " open=$(ls /proc/$PPID/fd | wc -l); [ $open -lt 150 ] && break; sleep 0.2; done;"
                  " echo open files $open'");
    assert_in_range(run_truth(run, "open", "files"), 3, 149);
}

static void bad_options_are_refused_before_anything_runs(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"--policy often", "phase, periodic, random"},
        {"--interval 1ms", "from 10ms to 1m"},
        {"--interval 100", "100"},
        {"--detail 0", "more than 0"},
        {"--label a=b", "goes with --send"},
        {"--send ftp://localhost --spool spool", "http"},
        {"--send http://localhost:1 --spool spool --label plain", "="},
        {"--send http://localhost:1 --spool /dev/null/spool", "/dev/null/spool"},
        {"--send http://localhost:1 --token-file missing", "missing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_command("sonde watch %s -- echo ran", cases[i][0]);
        assert_status(run, 125);
        assert_says_one_line(run, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_collector_serves_what_the_device_saw),
        cmocka_unit_test(what_an_outage_left_in_the_spool_is_sent_by_the_next_run),
        cmocka_unit_test(killing_the_agent_harms_no_target),
        cmocka_unit_test(binaries_that_come_and_go_are_let_go_of),
        cmocka_unit_test(bad_options_are_refused_before_anything_runs),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

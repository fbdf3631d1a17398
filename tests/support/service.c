#include "support/service.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void need_attaching(void)
{
    g_autofree char *scope = NULL;
    if (geteuid() != 0 && g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) &&
        *scope != '0')
        test_skip("attaching: Yama forbids it");
}

void need_root(const char *what_for)
{
    if (geteuid() != 0)
        test_skip(what_for);
}

const char *as_ordinary_user(void)
{
    return geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig keep" : "";
}

Run *service_start(const char *command)
{
    need_attaching();
    Run *service = run_start("%s", command);
    run_await_output(service, "ready");
    return service;
}

void service_end(Run *service)
{
    assert_int_equal(kill(service->pid, SIGTERM), 0);
    run_finish(service);
    assert_status(service, 0);
}

void service_stop(Run *service)
{
    service_end(service);
    assert_no_faults(service);
}

void assert_no_faults(const Run *service)
{
    g_auto(GStrv) kinds = run_truth_names(service, "faults");
    for (char **kind = kinds; *kind; kind++)
        if (run_truth(service, "faults", *kind) != 0)
            run_fail(service, "the service noticed a fault: %s", *kind);
}

/* Through the first thread that shows anything, which one that has left by pthread_exit may not. */
static char *read_proc(const Run *run, const char *name)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", run->pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(folder, thread, name, NULL);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && *text)
            return g_steal_pointer(&text);
    }
    run_fail(run, "process %d shows no %s", run->pid, name);
}

char *service_code(const Run *service)
{
    g_autofree char *maps = read_proc(service, "maps");
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", service->pid);
    int memory = open(memory_path, O_RDONLY);
    GString *code = g_string_new(NULL);
    for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
        char *at;
        uint64_t start = strtoull(line, &at, 16);
        size_t size = strtoull(at + 1, &at, 16) - start;
        g_autofree guchar *bytes = at[3] == 'x' ? g_malloc0(size) : NULL;
        bool is_read = bytes && pread(memory, bytes, size, (off_t)start) > 0;
        g_autofree char *sum = is_read ? g_compute_checksum_for_data(G_CHECKSUM_MD5, bytes, size) : NULL;
        if (is_read || strstr(line, "memfd:"))
            g_string_append_printf(code, "%s %s\n", line, sum ?: "");
    }
    close(memory);
    return g_string_free(code, FALSE);
}

void assert_code_is(const Run *service, const char *code)
{
    g_autofree char *now = service_code(service);
    if (!g_str_equal(now, code))
        test_fail("its code was:\n%s\nand is now:\n%s", code, now);
}

/* It runs again only when the patches are in, after the memory that they lead to. */
static bool has_probes(const void *service)
{
    g_autofree char *maps = read_proc(service, "maps");
    if (!strstr(maps, "memfd:sonde"))
        return false;
    g_autofree char *status = read_proc(service, "status");
    return strstr(status, "TracerPid:\t0\n");
}

void service_await_probes(const Run *service, const Run *sonde)
{
    run_await(sonde, has_probes, service);
}

/* It then takes SIGINT as the sign to leave, or has ended by itself. */
static bool has_arrived(const void *sonde)
{
    g_autofree char *status = read_proc(sonde, "status");
    uint64_t blocked = strtoull(strstr(status, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
    return blocked & 1U << (SIGINT - 1) || strstr(status, "State:\tZ");
}

typedef struct {
    clockid_t clock;
    double until_ms;
} Work;

static double used_ms(clockid_t clock)
{
    struct timespec used;
    assert_int_equal(clock_gettime(clock, &used), 0);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static bool is_done(const void *data)
{
    const Work *work = data;
    return used_ms(work->clock) >= work->until_ms;
}

Run *service_visit(const Run *service, int work_ms, const char *line)
{
    Run *sonde = run_start("%s -o " PROFILE " -p %d", line, service->pid);
    run_await(sonde, has_arrived, sonde);
    if (strstr(line, "sonde probe"))
        service_await_probes(service, sonde);
    Work work;
    assert_int_equal(clock_getcpuclockid(service->pid, &work.clock), 0);
    work.until_ms = used_ms(work.clock) + work_ms;
    run_await(sonde, is_done, &work);
    kill(sonde->pid, SIGINT);
    run_finish(sonde);
    assert_status(sonde, 0);
    return sonde;
}

void assert_top_finding(const Run *run, const char *kind, const char *function, const char *object)
{
    /* A busy machine adds waits for a CPU, and at a barrier the waits for whoever had to do that. */
    const char *noise = g_str_equal(kind, "imbalance") ? "wait" : "";
    if (query_number(run,
                     "SELECT count(*) FROM (SELECT * FROM findings WHERE kind = %Q OR kind NOT IN ('runqueue', %Q)"
                     " ORDER BY rank LIMIT 2) WHERE kind = %Q AND function GLOB %Q AND coalesce(object, '') GLOB %Q",
                     kind, noise, kind, function, object ?: "*") == 0)
        run_fail(run, "expected %s in %s on %s among the first two findings", kind, function, object ?: "anything");
}

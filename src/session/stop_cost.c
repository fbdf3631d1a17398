#include "session/stop_cost.h"

#include "base/clock.h"
#include "session/gaps.h"
#include "target/tracer.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    STOPS = 11,
    YAMA_ADMIN_ONLY = 2,
};

#define PATIENCE_NS (10 * MILLISECONDS)
#define BETWEEN_STOPS_US 100
/* On a crowded machine the child mostly measures its wait for a CPU, which the target would have anyway. */
#define LEAST_WAKE_NS (3.0 * MICROSECONDS)
#define MOST_WAKE_NS (120.0 * MICROSECONDS)

typedef struct {
    _Atomic int64_t lost_ns;
    atomic_int cpu; /* negative until it runs */
} Witness;

static G_NORETURN void witness_gaps(Witness *witness, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(0);
    int64_t seen_ns = clock_now_ns();
    for (;;) {
        witness->cpu = sched_getcpu();
        witness->lost_ns += (int64_t)gap_await(&seen_ns, NEVER);
    }
}

static bool explain_denial(GError **error)
{
    long scope = procfs_kernel_setting("yama/ptrace_scope", 0);
    g_autofree char *status = procfs_read(getpid(), getpid(), "status");
    if (procfs_status_number(status, "TracerPid", 10))
        return fail(error, SONDE_ERROR_FAILED, "ptrace is taken by another tracer; run sonde outside it");
    if (scope >= YAMA_ADMIN_ONLY)
        return fail(error, SONDE_ERROR_FAILED,
                    "ptrace is denied by kernel.yama.ptrace_scope=%ld; set it to 1 with sysctl%s", scope,
                    scope > YAMA_ADMIN_ONLY ? " at the next boot" : "");
    return fail(error, SONDE_ERROR_FAILED,
                "ptrace is denied by a seccomp filter or a security module; in Docker, add --cap-add SYS_PTRACE");
}

static bool stop_once(Tracer *tracer, Process *child, int64_t deadline_ns, bool may_spin)
{
    Tracee *tracee = tracer_request(tracer, child, (Thread){.tid = child->pid}, NULL);
    if (!tracee)
        return false;
    tracee_await(tracee, deadline_ns, may_spin);
    tracee_release(tracee);
    return true;
}

static bool measure_child(Process *child, const Witness *witness, StopCost *cost, GError **error)
{
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    while (witness->cpu < 0 && clock_now_ns() < deadline_ns)
        g_usleep(BETWEEN_STOPS_US);

    Tracer *tracer = tracer_new();
    double wakes_ns[STOPS];
    size_t count = 0;
    bool is_allowed;
    do {
        int64_t lost_ns = witness->lost_ns;
        is_allowed = stop_once(tracer, child, deadline_ns, witness->cpu != sched_getcpu());
        g_usleep(BETWEEN_STOPS_US);
        wakes_ns[count++] = (double)(witness->lost_ns - lost_ns);
    } while (is_allowed && count < STOPS && clock_now_ns() < deadline_ns);
    tracer_free(tracer);
    if (!is_allowed)
        return explain_denial(error);

    const uint8_t *code = (const uint8_t *)stop_cost_measure;
    cost->may_write_code = process_write(child, (uint64_t)code, code, 1, NULL);
    cost->wake_ns = CLAMP(gaps_typical_ns(wakes_ns, count), LEAST_WAKE_NS, MOST_WAKE_NS);
    return true;
}

static bool measure_with_witness(Witness *witness, StopCost *cost, GError **error)
{
    pid_t parent = getpid();
    witness->cpu = -1;
    pid_t pid = fork();
    if (pid == 0)
        witness_gaps(witness, parent);
    if (pid < 0)
        return fail_errno(error, "cannot start a process to try ptrace on");
    g_autoptr(Process) child = process_open(pid, NULL);
    bool measured = child ? measure_child(child, witness, cost, error)
                          : fail(error, SONDE_ERROR_FAILED, "/proc doesn't show our own processes; mount it");
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return measured;
}

bool stop_cost_measure(StopCost *cost, GError **error)
{
    Witness *witness = mmap(NULL, sizeof *witness, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (witness == MAP_FAILED)
        return fail_errno(error, "cannot map memory");
    sigset_t child_signal;
    sigset_t mask;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &mask);
    bool measured = measure_with_witness(witness, cost, error);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    munmap(witness, sizeof *witness);
    return measured;
}

bool stop_cost_allows_probes(const StopCost *cost, GError **error)
{
    return cost->may_write_code ||
           fail(
               error, SONDE_ERROR_FAILED,
               "this kernel forbids changing a process's code through /proc; boot with proc_mem.force_override=always");
}

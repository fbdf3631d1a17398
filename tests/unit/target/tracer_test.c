/* A stop that falls in a timed wait doesn't show, whenever it falls and however busy the CPU is. */
#include "base/clock.h"
#include "target/tracer.h"

#undef fail /* cmocka has one of its own */
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define TIMEOUT_NS (1000 * SECONDS)

/* What the child tells of itself. */
typedef struct {
    _Atomic int64_t began_ns; /* just before its present wait */
    atomic_long events;
    atomic_long failures;
} Report;

/* A child that waits for one event after another. */
typedef struct {
    Report *report;
    int event_fd;
    ModuleCache *modules;
    Process *process;
    Tracer *tracer;
    pid_t hogs[3];
    cpu_set_t usual_cpus;
} Waiter;

static pid_t fork_mortal(void)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

static G_NORETURN void wait_for_events(Report *report, int event_fd)
{
    int epoll_fd = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, event_fd, &event);
    for (;;) {
        report->began_ns = clock_now_ns();
        if (epoll_wait(epoll_fd, &event, 1, TIMEOUT_NS / MILLISECONDS) == 1)
            report->events++;
        else
            report->failures++;
    }
}

static int start_waiter(void **state)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    Waiter *waiter = *state = g_new0(Waiter, 1);
    sched_getaffinity(0, sizeof waiter->usual_cpus, &waiter->usual_cpus);
    waiter->report = mmap(NULL, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    waiter->event_fd = eventfd(0, 0);
    pid_t child = fork_mortal();
    if (child == 0)
        wait_for_events(waiter->report, waiter->event_fd);
    waiter->modules = module_cache_new();
    waiter->process = process_open(child, waiter->modules);
    waiter->tracer = tracer_new();
    while (!waiter->report->began_ns)
        g_usleep(100);
    return 0;
}

static void end_child(pid_t pid)
{
    kill(pid, SIGKILL);
    for (int status; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);)
        ptrace(PTRACE_DETACH, pid, NULL, NULL);
}

static int end_waiter(void **state)
{
    Waiter *waiter = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(waiter->hogs) && waiter->hogs[i]; i++)
        end_child(waiter->hogs[i]);
    end_child(waiter->process->pid);
    sched_setaffinity(0, sizeof waiter->usual_cpus, &waiter->usual_cpus);
    tracer_free(waiter->tracer);
    process_unref(waiter->process);
    module_cache_free(waiter->modules);
    munmap(waiter->report, sizeof(Report));
    close(waiter->event_fd);
    g_free(waiter);
    return 0;
}

static void share_one_cpu(const Waiter *waiter)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(sched_setaffinity(waiter->process->pid, sizeof one, &one), 0);
}

static Thread await_sleep(const Waiter *waiter)
{
    Thread thread = {.tid = waiter->process->pid};
    for (TaskCall call; !procfs_call(thread.tid, thread.tid, &call) ||
                        (process_note_sleep(waiter->process, &thread), !thread.sleep.since_ns);)
        g_usleep(50);
    return thread;
}

static void send_event(const Waiter *waiter)
{
    assert_int_equal(eventfd_write(waiter->event_fd, 1), 0);
}

static void await_events(const Waiter *waiter, long count)
{
    while (waiter->report->events < count)
        g_usleep(50);
}

/* Returns when the tracer takes the wait that it stopped to have begun, or 0 if it stopped none. */
static int64_t stop_and_forget(const Waiter *waiter, Thread thread, int64_t *true_start_ns)
{
    Tracee *tracee = tracer_request(waiter->tracer, waiter->process, thread, NULL);
    assert_non_null(tracee);
    assert_true(tracee_await(tracee, NEVER, false));
    *true_start_ns = waiter->report->began_ns;
    int64_t deadline_ns = tracee->wait.deadline_ns;
    tracee->wait.deadline_ns = 0;
    tracee_release(tracee);
    return deadline_ns ? deadline_ns - TIMEOUT_NS : 0;
}

/* The thread that the stop wakes often takes the CPU from the tracer. */
static void a_wait_keeps_its_start_on_a_shared_cpu(void **state)
{
    Waiter *waiter = *state;
    share_one_cpu(waiter);
    for (int round = 0; round < 2000; round++) {
        Thread thread = await_sleep(waiter);
        int64_t asleep_ns = clock_now_ns();
        int64_t true_start_ns;
        int64_t start_ns = stop_and_forget(waiter, thread, &true_start_ns);
        assert_in_range(start_ns, true_start_ns, asleep_ns);
    }
    assert_int_equal(waiter->report->failures, 0);
}

/* The stops sweep the moments after an event, in which the thread leaves one wait and enters the next. */
static void a_new_wait_is_not_taken_for_the_one_before(void **state)
{
    Waiter *waiter = *state;
    for (int round = 0; round < 5000; round++) {
        Thread thread = await_sleep(waiter);
        send_event(waiter);
        for (int64_t until_ns = clock_now_ns() + round % 100 * (MICROSECONDS / 4); clock_now_ns() < until_ns;) {
        }
        int64_t true_start_ns;
        int64_t start_ns = stop_and_forget(waiter, thread, &true_start_ns);
        assert_true(!start_ns || start_ns >= true_start_ns);
        await_events(waiter, round + 1);
    }
    assert_int_equal(waiter->report->failures, 0);
}

/* A thread that was let go before it had stopped would find its wait failed. */
static void leaving_waits_for_a_thread_that_has_no_cpu(void **state)
{
    Waiter *waiter = *state;
    share_one_cpu(waiter);
    for (size_t i = 0; i < G_N_ELEMENTS(waiter->hogs); i++)
        for (waiter->hogs[i] = fork_mortal(); waiter->hogs[i] == 0;)
            clock_now_ns();
    assert_int_equal(setpriority(PRIO_PROCESS, (id_t)waiter->process->pid, 19), 0);
    for (int round = 0; round < 12; round++) {
        Thread thread = await_sleep(waiter);
        tracee_release(tracer_request(waiter->tracer, waiter->process, thread, NULL));
        tracer_leave(waiter->tracer);
        g_autofree char *status = procfs_read(thread.tid, thread.tid, "status");
        assert_int_equal(procfs_status_number(status, "TracerPid", 10), 0);
    }
    send_event(waiter);
    await_events(waiter, 1);
    assert_int_equal(waiter->report->failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_wait_keeps_its_start_on_a_shared_cpu, start_waiter, end_waiter),
        cmocka_unit_test_setup_teardown(a_new_wait_is_not_taken_for_the_one_before, start_waiter, end_waiter),
        cmocka_unit_test_setup_teardown(leaving_waits_for_a_thread_that_has_no_cpu, start_waiter, end_waiter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

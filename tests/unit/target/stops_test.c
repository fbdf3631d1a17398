/* Neither a stop nor an injected system call changes what a thread's own code or call does. */
#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "target/injection.h"

#undef fail /* cmocka has one of its own */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define TIMEOUT_NS (50 * MILLISECONDS)
#define PATIENCE_NS (20 * SECONDS)

enum {
    BIG_BYTES = 1 << 20,
    INJECTIONS = 200,
};

/* What the child tells of itself. */
typedef struct {
    atomic_bool is_unable;
    atomic_bool may_go_on; /* set by the test */
    atomic_long rounds;
    atomic_long faults;
} Report;

typedef struct {
    Report *report;
    ModuleCache *modules;
    Process *process;
    Tracer *tracer;
} Child;

static int set_up(void **state)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    Child child = {mmap(NULL, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                   module_cache_new(), .tracer = tracer_new()};
    *state = g_memdup2(&child, sizeof child);
    return 0;
}

static int tear_down(void **state)
{
    Child *child = *state;
    pid_t pid = child->process->pid;
    kill(pid, SIGKILL);
    for (int status; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);)
        ptrace(PTRACE_DETACH, pid, NULL, NULL);
    tracer_free(child->tracer);
    process_unref(child->process);
    module_cache_free(child->modules);
    munmap(child->report, sizeof(Report));
    g_free(child);
    return 0;
}

static void nap(const Child *child, int64_t since_ns)
{
    assert_true(clock_now_ns() < since_ns + PATIENCE_NS);
    tracer_service(child->tracer);
    g_usleep(100);
}

static void await_next_round(const Child *child)
{
    long rounds = child->report->rounds;
    for (int64_t since_ns = clock_now_ns(); child->report->rounds == rounds && !child->report->is_unable;)
        nap(child, since_ns);
}

/* `live` returns only where the machine lacks what it needs. */
static void start(Child *child, void (*live)(Report *))
{
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        live(child->report);
        child->report->is_unable = true;
        pause();
    }
    child->process = process_open(pid, child->modules);
    await_next_round(child);
    if (child->report->is_unable)
        skip();
}

static void end_round(Report *report, bool went_right)
{
    report->faults += !went_right;
    report->rounds++;
}

static void stop_once(const Child *child)
{
    Tracee *tracee = tracer_request(child->tracer, child->process, (Thread){.tid = child->process->pid}, NULL);
    assert_non_null(tracee);
    assert_true(tracee_await(tracee, NEVER, false));
    tracee_release(tracee);
}

/* A call that began anew at each stop would never end. */
static void assert_stops_do_not_show(Child *child, void (*live)(Report *), long rounds)
{
    start(child, live);
    rounds += child->report->rounds;
    for (int64_t since_ns = clock_now_ns(); child->report->rounds < rounds; nap(child, since_ns))
        stop_once(child);
    assert_int_equal(child->report->faults, 0);
}

/* A container's filter may forbid it. */
static bool may_copy_descriptor(int fd)
{
    scoped_fd copy = process_copy_descriptor(getpid(), fd);
    return copy >= 0;
}

static void connect_to_a_full_backlog(Report *report)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    struct sockaddr *any = (struct sockaddr *)&address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    struct timeval timeout = {.tv_usec = TIMEOUT_NS / MICROSECONDS};
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (bind(listener, any, sizeof address.sun_family) || getsockname(listener, any, &size) || listen(listener, 0) ||
        connect(socket(AF_UNIX, SOCK_STREAM, 0), any, size) || !may_copy_descriptor(client))
        return;
    for (;;)
        end_round(report, connect(client, any, size) == -1 && errno == EAGAIN);
}

static void a_local_connect_times_out_with_its_own_error(void **state)
{
    assert_stops_do_not_show(*state, connect_to_a_full_backlog, 3);
}

static void wait_on_an_empty_ring(Report *report)
{
    struct io_uring_params parameters = {0};
    long ring = syscall(SYS_io_uring_setup, 1, &parameters);
    struct timespec timeout = timespec_from_ns(TIMEOUT_NS);
    struct io_uring_getevents_arg wait = {.ts = (uintptr_t)&timeout};
    while (parameters.features & IORING_FEAT_EXT_ARG) {
        int64_t began_ns = clock_now_ns();
        long result =
            syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait, sizeof wait);
        end_round(report, result == -1 && errno == ETIME && clock_now_ns() - began_ns >= TIMEOUT_NS);
    }
}

static void a_wait_on_a_ring_keeps_its_deadline(void **state)
{
    assert_stops_do_not_show(*state, wait_on_an_empty_ring, 3);
}

static void wait_for_no_transfers(Report *report)
{
    aio_context_t context = 0;
    struct io_event event;
    if (syscall(SYS_io_setup, 1, &context) != 0 ||
        syscall(SYS_io_pgetevents, context, 0, 1, &event, &(struct timespec){0}, NULL) != 0)
        return;
    for (struct timespec timeout = timespec_from_ns(TIMEOUT_NS);;) {
        int64_t began_ns = clock_now_ns();
        long result = syscall(SYS_io_pgetevents, context, 1, 1, &event, &timeout, NULL);
        end_round(report, result == 0 && clock_now_ns() - began_ns >= TIMEOUT_NS);
    }
}

static void a_wait_that_the_kernel_restarts_whole_keeps_its_deadline(void **state)
{
    assert_stops_do_not_show(*state, wait_for_no_transfers, 3);
}

static char big[BIG_BYTES];
static struct iovec halves[] = {{big, BIG_BYTES / 2}, {big + BIG_BYTES / 2, BIG_BYTES / 2}};

static void read_zeros(Report *report)
{
    for (int fd = open("/dev/zero", O_RDONLY);;)
        end_round(report, readv(fd, halves, 2) == BIG_BYTES && pread(fd, big, BIG_BYTES, 0) == BIG_BYTES &&
                              preadv(fd, halves, 2, 0) == BIG_BYTES);
}

static void each_way_of_reading_zeros_fills_its_buffers(void **state)
{
    assert_stops_do_not_show(*state, read_zeros, 1000);
}

static void receive_whole_messages(Report *report)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || !may_copy_descriptor(ends[0]))
        return;
    if (fork() == 0) {
        for (close(ends[0]); write(ends[1], big, BIG_BYTES) > 0;) {
        }
        _exit(0);
    }
    for (;;)
        end_round(report,
                  recvmsg(ends[0], &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, MSG_WAITALL) == BIG_BYTES);
}

static void a_message_that_is_waited_for_comes_whole(void **state)
{
    assert_stops_do_not_show(*state, receive_whole_messages, 300);
}

static bool kernel_is_from(const char *version)
{
    struct utsname kernel;
    return uname(&kernel) == 0 && strverscmp(kernel.release, version) > 0;
}

static bool inject(const Child *child, GError **error)
{
    g_autoptr(Hold) hold = hold_begin(child->tracer, child->process, NULL, error);
    g_autoptr(Injection) injection = hold ? injection_begin(hold, &(Syscall){.number = SYS_getpid}, 1, error) : NULL;
    return injection && injection_step(injection, NULL, error);
}

/* On a busy machine the child may not stop in time. */
static bool inject_patiently(const Child *child, GError **error)
{
    GError *cause = NULL;
    while (!inject(child, &cause) && error_is(cause, SONDE_ERROR_BUSY))
        g_clear_error(&cause);
    if (cause)
        g_propagate_error(error, cause);
    return !cause;
}

/* The kernel forgets a sequence only outside it, so one that finds itself forgotten runs unprotected. */
static bool spin_until_aborted(struct rseq *own)
{
    __asm__ goto(".pushsection .data.sequence, \"aw\"\n"
                 ".balign 32\n"
                 "1: .quad 0, 2f, 3f - 2f, 4f\n"
                 ".popsection\n"
                 "lea 1b(%%rip), %%rax\n"
                 "mov %%rax, (%0)\n"
                 "2: cmpq $0, (%0)\n"
                 "jne 2b\n"
                 "3: jmp %l[forgotten]\n"
                 ".long %c1\n"
                 "4:"
                 :
                 : "r"(&own->rseq_cs), "i"(RSEQ_SIG)
                 : "rax", "cc", "memory"
                 : forgotten);
    return true;
forgotten:
    return false;
}

static void run_sequences(Report *report)
{
    struct rseq *own = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    for (report->rounds += __rseq_size > 0; __rseq_size > 0;)
        end_round(report, spin_until_aborted(own));
}

static void a_restartable_sequence_is_aborted_by_an_injection(void **state)
{
    Child *child = *state;
    start(child, run_sequences);
    if (!kernel_is_from("5.13"))
        skip();
    for (int injections = 0; injections < INJECTIONS; injections++, g_usleep(100))
        assert_true(inject_patiently(child, NULL));
    assert_int_equal(child->report->faults, 0);
}

static void trap_own_system_calls(Report *report)
{
    static volatile char selector;
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) != 0)
        return;
    for (selector = SYSCALL_DISPATCH_FILTER_BLOCK;;)
        report->rounds++;
}

static void a_thread_that_traps_its_system_calls_is_given_none(void **state)
{
    Child *child = *state;
    start(child, trap_own_system_calls);
    if (!kernel_is_from("6.4"))
        skip();
    g_autoptr(GError) error = NULL;
    assert_false(inject_patiently(child, &error));
    assert_true(error_is(error, SONDE_ERROR_DECLINED));
    await_next_round(child);
}

static void *exec_when_told(void *data)
{
    Report *report = data;
    for (; !report->may_go_on; g_usleep(100))
        report->rounds++;
    execl("/bin/true", "true", NULL);
    return NULL;
}

static void exec_from_a_second_thread(Report *report)
{
    pthread_t thread;
    pthread_create(&thread, NULL, exec_when_told, report);
    pthread_join(thread, NULL);
}

/* The exec gives the thread its process's id, under which its next stop is told. */
static void a_second_thread_that_is_traced_in_its_exec_goes_on(void **state)
{
    Child *child = *state;
    start(child, exec_from_a_second_thread);
    Process *process = child->process;
    process_refresh_threads(process);
    assert_int_equal(process->threads->len, 2);
    const Thread *threads = &g_array_index(process->threads, Thread, 0);
    Tracee *tracee = tracer_request(child->tracer, process, threads[threads[0].tid == process->pid], NULL);
    assert_non_null(tracee);
    assert_true(tracee_await(tracee, NEVER, false));
    child->report->may_go_on = true;
    do
        assert_true(tracee_run_to_syscall(tracee, NULL));
    while (cpu_syscall(&tracee->cpu) != SYS_execve);
    /* As if it had been seized in the call. */
    assert_int_equal(ptrace(PTRACE_CONT, tracee->thread.tid, NULL, NULL), 0);
    tracee->state = TRACEE_RUNNING;
    tracee->claims--;
    TaskStat stat;
    for (int64_t since_ns = clock_now_ns();
         !procfs_stat(process->pid, process->pid, &stat) || !task_has_ended(&stat) || !g_str_equal(stat.name, "true");)
        nap(child, since_ns);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_local_connect_times_out_with_its_own_error),
        TEST(a_wait_on_a_ring_keeps_its_deadline),
        TEST(a_wait_that_the_kernel_restarts_whole_keeps_its_deadline),
        TEST(each_way_of_reading_zeros_fills_its_buffers),
        TEST(a_message_that_is_waited_for_comes_whole),
        TEST(a_restartable_sequence_is_aborted_by_an_injection),
        TEST(a_thread_that_traps_its_system_calls_is_given_none),
        TEST(a_second_thread_that_is_traced_in_its_exec_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Starts threads and processes in every way that the kernel has. */
#include "tasks.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/rseq.h>
#include <sys/syscall.h>

enum {
    CALLS = 1000,
    CHILD_STATUS = 7
};

long clones_and_calls(long system_call, uintptr_t first, uintptr_t second, int (*child)(void));
void increments_restartably(struct rseq *area, atomic_long *by_cpu);

static atomic_long steps;

KEPT void step(void)
{
    steps++;
}

KEPT int takes_steps(void)
{
    for (int i = 0; i < CALLS; i++)
        step();
    return CHILD_STATUS;
}

static void *step_on_thread(void *unused)
{
    takes_steps();
    return unused;
}

static void run_threads(int count, void *(*function)(void *))
{
    pthread_t threads[64];
    for (long i = 0; i < count; i++)
        threads[i] = thread_start(function, (void *)i);
    for (int i = 0; i < count; i++)
        thread_join(threads[i]);
}

static void many_threads(void)
{
    run_threads(64, step_on_thread);
    report_calls("step", steps);
}

/* Containers refuse clone3. */
static void raw_thread(void)
{
    static _Alignas(16) char stack[65536];
    static atomic_int running = 1;
    struct clone_args arguments = {
        .flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_CHILD_CLEARTID,
        .child_tid = (uintptr_t)&running,
        .stack = (uintptr_t)stack,
        .stack_size = sizeof stack,
    };
    long thread = clones_and_calls(SYS_clone3, (uintptr_t)&arguments, sizeof arguments, takes_steps);
    CHECK(thread > 0 || thread == -ENOSYS);
    while (thread > 0 && running)
        usleep(500);
    printf("started threads %d\n", thread > 0);
    report_calls("step", steps);
}

static void do_nothing(int number, siginfo_t *info, void *context)
{
}

static void failed_clone(void)
{
    struct clone_args thread_without_memory = {.flags = CLONE_THREAD};
    printf("%ld\n", clones_and_calls(SYS_clone3, (uintptr_t)&thread_without_memory, sizeof(struct clone_args), NULL));
    printf("%ld\n", clones_and_calls(SYS_clone3, 8, sizeof(struct clone_args), NULL));
    printf("%ld\n", clones_and_calls(SYS_clone, CLONE_THREAD, 0, NULL));
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0) {
        execl("/bin/true", "true", NULL);
        _exit(EXIT_FAILURE);
    }
    await_exit(child, EXIT_SUCCESS);
    handle(SIGUSR1, do_nothing, 0);
    raise(SIGUSR1);
    takes_steps();
    report_calls("step", steps);
}

/* The child shares memory with its parent, but has its own table of handlers. */
static int forget_handler_and_step(void)
{
    signal(SIGUSR1, SIG_DFL);
    return takes_steps();
}

static void null_stack(void)
{
    handle(SIGUSR1, do_nothing, 0);
    await_exit(clones_and_calls(SYS_clone, CLONE_VM | CLONE_VFORK | SIGCHLD, 0, forget_handler_and_step), CHILD_STATUS);
    raise(SIGUSR1);
    await_exit(clones_and_calls(SYS_clone, SIGCHLD, 0, takes_steps), CHILD_STATUS);
    CHECK(steps == CALLS);
    report_calls("step", 2 * CALLS);
}

static atomic_bool forks_done;

/* The threads keep asking for things that a translator locks, and would hold in the child for ever. */
static void *churn(void *unused)
{
    long rounds = 0;
    for (; !forks_done; rounds++) {
        handle(SIGUSR1, do_nothing, 0);
        run_threads(1, step_on_thread);
    }
    return (void *)rounds;
}

static void forks_among_threads(void)
{
    enum {
        CHILDREN = 10
    };
    pthread_t first = thread_start(churn, NULL), second = thread_start(churn, NULL);
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0) {
            handle(SIGUSR2, do_nothing, 0);
            run_threads(1, step_on_thread);
            _exit(CHILD_STATUS);
        }
        await_exit(child, CHILD_STATUS);
    }
    forks_done = true;
    report_calls("step", ((long)thread_join(first) + (long)thread_join(second) + CHILDREN) * CALLS);
}

static atomic_long by_cpu[CPU_SETSIZE];

static void check_current_cpu(void)
{
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int cpu = 0, tried = 0; cpu < CPU_SETSIZE && tried < 4; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(cpu, &only);
        CHECK(sched_setaffinity(0, sizeof only, &only) == 0 && sched_getcpu() == cpu);
        tried++;
    }
    CHECK(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}

static void *count_by_cpu(void *unused)
{
    check_current_cpu();
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    for (int i = 0; i < 500 * CALLS; i++) {
        if (__rseq_size > 0)
            increments_restartably(area, by_cpu);
        else
            by_cpu[0]++;
    }
    return unused;
}

static void per_cpu_counters(void)
{
    run_threads(8, count_by_cpu);
    long sum = 0;
    for (size_t i = 0; i < COUNT_OF(by_cpu); i++)
        sum += by_cpu[i];
    printf("sum %ld\n", sum);
}

/* Few turns, since each can cost a time slice where the two share a core. */
static void *pass_token(void *self)
{
    for (long turn = (long)self; turn < 60; turn += 2) {
        while (steps != turn)
            continue;
        step();
    }
    return NULL;
}

static void spinning_pair(void)
{
    run_threads(2, pass_token);
    report_calls("step", steps);
}

static long word_at_gs(void)
{
    long word;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(word));
    return word;
}

static void print_word_at_gs(int number, siginfo_t *info, void *context)
{
    printf("handler %ld\n", word_at_gs());
}

static void *move_gs(void *word)
{
    printf("inherited %ld\n", word_at_gs());
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &word) == 0);
    raise(SIGUSR1);
    return NULL;
}

static void inherited_gs(void)
{
    static long word = CHILD_STATUS;
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &word) == 0);
    handle(SIGUSR1, print_word_at_gs, 0);
    thread_join(thread_start(move_gs, (void *)42));
    raise(SIGUSR1);
    pid_t child = fork();
    if (child == 0)
        _exit((int)word_at_gs());
    await_exit(child, CHILD_STATUS);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(many_threads),        SCENARIO(raw_thread),       SCENARIO(failed_clone),  SCENARIO(null_stack),
        SCENARIO(forks_among_threads), SCENARIO(per_cpu_counters), SCENARIO(spinning_pair), SCENARIO(inherited_gs),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

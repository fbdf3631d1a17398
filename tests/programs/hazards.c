/* Ordinary C that has broken other tracers. Each scenario checks itself and prints its own counts. */
#include "program.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

enum {
    CALLS = 1000
};

KEPT long step(long value)
{
    spin(20);
    return value * 3 + 1;
}

static void run_on_thread(void *(*function)(void *), size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0);
    pthread_join(thread, NULL);
}

static ucontext_t scheduler;
static ucontext_t coroutines_made[2];
static long quick_sum;

KEPT void yields_inside(int self)
{
    swapcontext(&coroutines_made[self], &scheduler);
    spin(20);
}

static void coroutine(int self)
{
    for (;; yields_inside(self))
        quick_sum += step(self);
}

static void *resume_both(void *unused)
{
    for (int i = 0; i < CALLS; i++) {
        swapcontext(&scheduler, &coroutines_made[i % 2]);
        spin(200000);
    }
    return unused;
}

static void coroutines(void)
{
    static char stacks[2][65536];
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines_made[i]);
        coroutines_made[i].uc_stack = (stack_t){stacks[i], .ss_size = sizeof stacks[i]};
        makecontext(&coroutines_made[i], (void (*)(void))coroutine, 1, i);
    }
    resume_both(NULL);
    run_on_thread(resume_both, 1 << 20);
    printf("sum %ld\n", quick_sum);
    report_calls("yields_inside", 2 * CALLS);
    report_calls("step", 2 * CALLS);
}

static void print_frame(void *pc)
{
    Dl_info where;
    CHECK(dladdr(pc, &where));
    printf("frame %lx\n", (char *)pc - (char *)where.dli_fbase);
}

KEPT long walks_at_bottom(int depth)
{
    if (depth > 0)
        return step(walks_at_bottom(depth - 1));
    void *pcs[64];
    for (int i = 0, count = backtrace(pcs, COUNT_OF(pcs)); i < count; i++)
        print_frame(pcs[i]);
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    for (unw_word_t pc; unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0;)
        print_frame((void *)pc);
    return 0;
}

static void own_stack(void)
{
    walks_at_bottom(9);
    report_calls("walks_at_bottom", 10);
}

void *opener_open(const char *name);

/* Only the library's own search path leads to the plugin, and dlopen finds that path by its caller's address. */
static void plugin_by_origin(void)
{
    CHECK(!dlopen("libhidden.so", RTLD_NOW));
    CHECK(opener_open("libhidden.so"));
    report_calls("dlopen", 2);
}

__attribute__((target_clones("default", "avx2"))) long cloned(const int *values, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void clones(void)
{
    static int values[64] = {1, 2, 3};
    for (int i = 0; i < CALLS; i++)
        CHECK(cloned(values, 3 + i % 61) == 6);
    report_calls(__builtin_cpu_supports("avx2") ? "cloned.avx2" : "cloned.default", CALLS);
}

static void *allocate_and_read_clock(void *unused)
{
    void *volatile block = malloc(100);
    free(block);
    step(clock_ns(CLOCK_MONOTONIC));
    return opener_open(NULL) ? unused : NULL;
}

static void starting_threads(void)
{
    for (int i = 0; i < 300; i++)
        run_on_thread(allocate_and_read_clock, 1 << 16);
    report_calls("step", 300);
}

KEPT pid_t forks_and_returns(void)
{
    pid_t child = fork();
    spin(20);
    return child;
}

static void await_success(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_then_exec(void)
{
    pid_t child = forks_and_returns();
    for (int i = 0; i < (child ? CALLS : 7); i++)
        step(i);
    if (child == 0)
        CHECK(execlp("true", "true", NULL) == 0);
    await_success(child);
    report_calls("forks_and_returns", 1);
    report_calls("step", CALLS + 7);
}

KEPT int spawns(const char *command, bool by_vfork)
{
    pid_t child;
    int status = 0;
    char *arguments[] = {(char *)command, NULL};
    if (by_vfork && (child = vfork()) == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        execv(command, arguments);
        _exit(9);
    }
    int failure = by_vfork ? 0 : posix_spawn(&child, command, NULL, NULL, arguments, environ);
    return failure ?: waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : -1;
}

static void vforks(void)
{
    for (int i = 0; i < 20; i++)
        printf("%d %ld\n", spawns(i % 4 < 2 ? "/bin/true" : "/nonexistent", i % 2), step(i));
    report_calls("spawns", 20);
    report_calls("step", 20);
}

static volatile long traps_handled;

static void on_trap(int number)
{
    traps_handled += step(number) > 0;
}

static void *step_with_signals_blocked(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < CALLS; i++)
        step(i);
    return unused;
}

static void own_traps(void)
{
    signal(SIGTRAP, on_trap);
    for (int i = 0; i < CALLS; i++)
        __asm__ volatile("int3");
    run_on_thread(step_with_signals_blocked, 1 << 20);
    CHECK(traps_handled == CALLS);
    report_calls("step", 2 * CALLS);
}

KEPT long descends(long depth)
{
    long below = depth ? descends(depth - 1) : 0;
    spin(1);
    return below + 1;
}

static void *descend_a_little(void *unused)
{
    CHECK(descends(99) == 100);
    return unused;
}

static void deep_recursion(void)
{
    CHECK(descends(99999) == 100000);
    run_on_thread(descend_a_little, PTHREAD_STACK_MIN);
    report_calls("descends", 100100);
}

KEPT double adds_up(int count, ...)
{
    va_list values;
    va_start(values, count);
    double sum = 0;
    while (count-- > 0)
        sum += va_arg(values, double);
    va_end(values);
    return sum;
}

/* Clang, which checks this file, has no nested functions. */
static void hidden_arguments(void)
{
    volatile long base = 40;
#ifndef __clang__
    KEPT long nested(long value)
    {
        return base + value * value;
    }
    for (long i = 0; i < CALLS; i++)
        CHECK(nested(i) == 40 + i * i);
#endif
    for (long i = 0; i < CALLS; i++)
        CHECK(adds_up(3, 0.5, (double)i, (double)base) == 40.5 + (double)i);
    report_calls("nested.0", CALLS);
    report_calls("adds_up", CALLS);
}

long pings(long left, long sum);
long (*volatile pings_pointer)(long, long) = pings;

KEPT long pongs(long left, long sum)
{
    return left % 4 ? pings(left - 1, sum + 2) : pings_pointer(left - 1, sum + 2);
}

KEPT long pings(long left, long sum)
{
    return left <= 0 ? sum : pongs(left - 1, sum + 1);
}

static void tail_calls(void)
{
    printf("sum %ld\n", pings(100000000, 0));
    report_calls("pings", 50000001);
    report_calls("pongs", 50000000);
}

static sigjmp_buf restart;
static volatile long handled;
static volatile long loop_calls;

/* It counts itself in its first instruction, so a call is only ever in doubt while it is inside the probe. */
KEPT void counts_itself(volatile long *calls)
{
    __asm__ volatile("incq %0; nop; nop" : "+m"(*calls));
}

static void on_tick(int number)
{
    counts_itself(&handled);
    if (handled % 100 == 0)
        siglongjmp(restart, number); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

static void ticks(void)
{
    static char stack[65536];
    sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(restart, true))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < 3010)
        counts_itself(&loop_calls);
    signal(SIGALRM, SIG_IGN);
    report_calls("counts_itself", handled + loop_calls);
    printf("abandoned counts_itself %ld\n", handled / 100);
}

long compares_global(void);
long branches_at_once(long value);
long skips_on_zero(long a, long b, long c, long count);
long loads_first(const long *address);
long global_word = 5;

static void on_fault(int number, siginfo_t *info, void *context)
{
    CHECK(number == SIGSEGV && !info->si_addr);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RDI] = (greg_t)&global_word;
}

static void relative_prologues(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    for (long i = 0; i < CALLS; i++) {
        global_word = i % 7;
        CHECK(compares_global() == (i % 7 == 5));
        CHECK(branches_at_once(i % 2) == (i % 2 ? 11 : 22));
        CHECK(skips_on_zero(0, 0, 0, i % 3) == (i % 3 ? 33 : 44));
        CHECK(loads_first(NULL) == i % 7 + 1);
    }
    static const char *const functions[] = {"compares_global", "branches_at_once", "skips_on_zero", "loads_first"};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        report_calls(functions[i], CALLS);
}

static inline long sometimes_inlined(long value)
{
    return step(value) + 1;
}

static void partly_inlined(void)
{
    long (*volatile out_of_line)(long) = sometimes_inlined;
    for (long i = 0; i < CALLS; i++)
        CHECK(sometimes_inlined(i) == out_of_line(i));
    report_calls("sometimes_inlined", CALLS);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(coroutines),       SCENARIO(own_stack),          SCENARIO(plugin_by_origin), SCENARIO(clones),
        SCENARIO(starting_threads), SCENARIO(fork_then_exec),     SCENARIO(vforks),           SCENARIO(own_traps),
        SCENARIO(deep_recursion),   SCENARIO(tail_calls),         SCENARIO(hidden_arguments), SCENARIO(ticks),
        SCENARIO(partly_inlined),   SCENARIO(relative_prologues),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argc > 1 ? argv[1] : NULL);
}

/* Programs that samplers get wrong, or disturb. Each prints its own times as the truth. */
#include "program.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

INLINED void spin_until(clockid_t clock, int64_t end_ns)
{
    while (clock_ns(clock) < end_ns)
        spin(20000);
}

KEPT void short_part(clockid_t clock, int64_t end_ns)
{
    spin_until(clock, end_ns);
}

KEPT void long_part(clockid_t clock, int64_t end_ns)
{
    spin_until(clock, end_ns);
}

/* In step with the CPU clock, which is also what drives perf's samples. */
static void cycles(void)
{
    for (int64_t start_ns = thread_cpu_ns(), at = 0; at < 1500000000; at += 10000000) {
        short_part(CLOCK_THREAD_CPUTIME_ID, start_ns + at + 3000000);
        long_part(CLOCK_THREAD_CPUTIME_ID, start_ns + at + 10000000);
    }
}

static void brief_children(void)
{
    for (int i = 0; i < 1000; i++) {
        if (fork() == 0) {
            int64_t start_ns = thread_cpu_ns();
            short_part(CLOCK_THREAD_CPUTIME_ID, start_ns + 600000);
            long_part(CLOCK_THREAD_CPUTIME_ID, start_ns + 2000000);
            _exit(0);
        }
        wait(NULL);
    }
}

static void *burn_on_cpu(void *cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((long)cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    burn_ms(300);
    printf("running %d %ld\n", gettid(), thread_cpu_ns());
    return NULL;
}

/* The first and the last are of different kinds, on a CPU that has two. */
static void pinned(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    long ends[2] = {-1, -1};
    for (long cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            ends[ends[0] >= 0] = cpu;
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, burn_on_cpu, (void *)(ends[i] < 0 ? ends[0] : ends[i]));
        pthread_join(thread, NULL);
    }
}

static volatile long own_ticks;

static void on_own_tick(int number, siginfo_t *info, void *context)
{
    own_ticks += number == SIGPROF && context && info->si_code == SI_KERNEL ? 1 : -1000000;
}

static void touchy(void)
{
    size_t size = 200 << 20;
    memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
    for (int i = 0; i < 200; i++) {
        CHECK(poll(NULL, 0, 1) == 0);
        burn_ms(1);
        pid_t child = i % 20 ? -1 : fork();
        if (child == 0)
            _exit(0);
        CHECK(i % 20 || waitpid(child, NULL, 0) == child);
    }
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_own_tick, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    while (own_ticks >= 0 && own_ticks < 20)
        spin(1000);
    printf("its own ticks: %s\n", own_ticks > 0 ? "all" : "some were not");
}

static void run_generated(char *code, const char *line_format, FILE *map)
{
    /* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
    static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
    memcpy(code, loop, sizeof loop);
    fprintf(map, line_format, (unsigned long)code,
            (unsigned long)sizeof loop); /* NOLINT(clang-diagnostic-format-nonliteral) */
    fflush(map);
    FOR_CPU_MS (300)
        ((void (*)(long))code)(2000000);
}

/* The last function's line is written only after it has run. */
static void jit(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_generated(code, "%lx %lx first function (with spaces)\nno entry\n", map);
    run_generated(code + 64, "0x%lx 0x%lx second\n", map);
    run_generated(code, "%lx %lx third, where the first was\n", map);
    run_generated(code + 128, "%lx %lx ", map);
    fputs("late\n", map);
    fclose(map);
    printf("map pid %d\n", getpid());
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(cycles), SCENARIO(brief_children), SCENARIO(pinned), SCENARIO(touchy),
                                         SCENARIO(jit)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argc > 1 ? argv[1] : NULL);
}

/* Signals that arrive at moments which the program doesn't choose: in the midst of code, and in blocked calls. */
#include "machine.h"
#include "tasks.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum {
    TICKS = 2000,
    TURNS = 2000,
    FIRST_ARGUMENT = 7
};

long reads_directly(int fd, char *bytes, size_t size);
uint64_t keeps_mixing(long turns);
void spins_directly(void), spins_indirectly(void);
extern const char read_instruction[], sums_vectors[];

static atomic_long ticks;
static greg_t interrupted_pcs[TICKS];

KEPT void on_tick(int number, siginfo_t *info, void *context)
{
    long tick = ticks++;
    if (tick < TICKS)
        interrupted_pcs[tick] = registers_of(context)[REG_RIP];
    else
        set_ticking(false);
    machine_spoil_vectors(vector_level());
}

static void start_ticks(void)
{
    handle(SIGALRM, on_tick, SA_RESTART);
    set_ticking(true);
}

static void finish_ticks(void)
{
    signal(SIGALRM, SIG_IGN);
    for (int i = 0; i < TICKS; i++)
        CHECK(dladdr((void *)interrupted_pcs[i], &(Dl_info){0}));
    report_calls("on_tick", ticks);
}

static void *mix_while_ticking(void *expected)
{
    long rounds = 0;
    for (; ticks <= TICKS; rounds++)
        CHECK(keeps_mixing(TURNS) == *(uint64_t *)expected);
    return (void *)rounds;
}

static void mix_on_threads(int others)
{
    pthread_t threads[3];
    uint64_t expected = keeps_mixing(TURNS);
    start_ticks();
    for (int i = 0; i < others; i++)
        threads[i] = thread_start(mix_while_ticking, &expected);
    long rounds = 1;
    if (others) {
        /* The kernel would give the first thread nearly all the signals. */
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    } else {
        rounds += (long)mix_while_ticking(&expected);
    }
    for (int i = 0; i < others; i++)
        rounds += (long)thread_join(threads[i]);
    finish_ticks();
    report_calls("keeps_mixing", rounds);
    report_calls("passes_on", rounds * TURNS);
    report_calls("mixes", rounds * TURNS * 3);
    report_instructions("keeps_mixing", rounds * (7 + 7 * TURNS));
    report_instructions("passes_on", rounds * TURNS);
    report_instructions("mixes", rounds * TURNS * 3 * 4);
}

static void calls(void)
{
    mix_on_threads(0);
}

static void calls_on_threads(void)
{
    mix_on_threads(3);
}

static uint64_t vector_checksum(void)
{
    static char stack[65536];
    noise_fill(&machine, sizeof machine, &(uint64_t){1});
    machine.flags = 0;
    machine.general[FIRST_ARGUMENT] = 100000;
    machine.general[STACK_POINTER] = (uintptr_t)stack + sizeof stack;
    machine_run(sums_vectors, VECTORS_AVX512);
    return digest_of(&machine, sizeof machine);
}

static void vectors(void)
{
    uint64_t expected = vector_checksum();
    start_ticks();
    while (ticks <= TICKS)
        CHECK(vector_checksum() == expected);
    finish_ticks();
}

static sigjmp_buf way_out;

static void leave_loop(int number, siginfo_t *info, void *context)
{
    siglongjmp(way_out, 1);
}

/* The timer counts CPU time, so the loop is well under way. */
KEPT void spin_until_signalled(void (*spins)(void))
{
    if (sigsetjmp(way_out, true))
        return;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    spins();
}

static void *spin_until_cancelled(void *started)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
    *(atomic_bool *)started = true;
    spins_directly();
    return NULL;
}

static void endless_loops(void)
{
    handle(SIGVTALRM, leave_loop, 0);
    spin_until_signalled(spins_directly);
    spin_until_signalled(spins_indirectly);
    report_calls("spin_until_signalled", 2);

    atomic_bool started = false;
    pthread_t thread = thread_start(spin_until_cancelled, &started);
    while (!started)
        usleep(1000);
    CHECK(pthread_cancel(thread) == 0 && thread_join(thread) == PTHREAD_CANCELED);
}

static int channel[2];
static atomic_int interruptions;

static void note_interruption(int number, siginfo_t *info, void *context)
{
    greg_t *registers = registers_of(context);
    if (number != SIGHUP)
        printf("handler: pc %+lld, rax %lld\n", registers[REG_RIP] - (greg_t)read_instruction, registers[REG_RAX]);
    interruptions++;
}

static void signal_first_thread_in(long system_call, int number)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", getpid());
    for (long current = -1; current != system_call; usleep(500)) {
        FILE *file = fopen(path, "r");
        CHECK(file != NULL);
        if (fscanf(file, "%ld", &current) != 1)
            current = -1;
        fclose(file);
    }
    int before = interruptions;
    CHECK(tgkill(getpid(), getpid(), number) == 0);
    while (number != SIGURG && interruptions == before)
        usleep(500);
}

static void *interrupt_first_thread(void *unused)
{
    signal_first_thread_in(SYS_read, SIGURG);
    signal_first_thread_in(SYS_read, SIGUSR1);
    signal_first_thread_in(SYS_read, SIGUSR1);
    signal_first_thread_in(SYS_read, SIGUSR2);
    signal_first_thread_in(SYS_clock_nanosleep, SIGHUP);
    signal_first_thread_in(SYS_read, SIGUSR1);
    CHECK(write(channel[1], "x", 1) == 1);
    return unused;
}

static void blocked_calls(void)
{
    CHECK(pipe(channel) == 0);
    handle(SIGUSR1, note_interruption, SA_RESTART);
    handle(SIGHUP, note_interruption, SA_RESTART);
    handle(SIGUSR2, note_interruption, 0);
    pthread_t thread = thread_start(interrupt_first_thread, NULL);
    char byte = 0;
    CHECK(reads_directly(channel[0], &byte, 1) == -EINTR && interruptions == 3);
    struct timespec left = {0};
    CHECK(nanosleep(&(struct timespec){.tv_sec = 1000}, &left) == -1 && errno == EINTR && left.tv_sec > 800);
    CHECK(reads_directly(channel[0], &byte, 1) == 1 && byte == 'x' && interruptions == 5);
    thread_join(thread);
    report_calls("reads_directly", 2);
    report_instructions("reads_directly", 2 * 3);
}

static volatile int plain_ticks;

static void only_tick(int number, siginfo_t *info, void *context)
{
    if (++plain_ticks >= TICKS / 4)
        set_ticking(false);
}

__attribute__((naked)) KEPT void pops_argument(void)
{
    __asm__("ret $8");
}

__attribute__((naked)) KEPT void pushes_argument(void)
{
    __asm__("push $0; call pops_argument; ret");
}

/* The loop makes no system call, so a signal that is put off for too long never comes. */
static void popping_returns(void)
{
    handle(SIGALRM, only_tick, 0);
    set_ticking(true);
    long calls = 0;
    for (; plain_ticks < TICKS / 4; calls++)
        pushes_argument();
    report_calls("pops_argument", calls);
}

KEPT void asks_for_parent(int number, siginfo_t *info, void *context)
{
    getppid();
    only_tick(number, info, context);
}

/* Many ticks land in the PLT, through which the handler calls too. */
static void library_calls(void)
{
    handle(SIGALRM, asks_for_parent, 0);
    set_ticking(true);
    while (plain_ticks < TICKS / 4)
        pthread_testcancel();
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(calls),         SCENARIO(calls_on_threads), SCENARIO(vectors),
                                         SCENARIO(endless_loops), SCENARIO(blocked_calls),    SCENARIO(popping_returns),
                                         SCENARIO(library_calls)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

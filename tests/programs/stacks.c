/* Burns CPU time on stacks that are hard to walk. Built without tail calls, so every caller has a frame. */
#include "program.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BURN_MS = 250
};

long faults_at_once(const long *address);
unsigned char *getppid_stub(void);

INLINED void keep_in_memory(const void *object)
{
    __asm__ volatile("" : : "r"(object) : "memory");
}

KEPT void burns(void)
{
    burn_ms(BURN_MS);
}

KEPT void descends(int frames)
{
    char locals[240];
    keep_in_memory(locals);
    if (frames > 1)
        descends(frames - 1);
    else
        burns();
}

KEPT void shallow(void)
{
    descends(3);
}

KEPT void deep(void)
{
    descends(2000);
}

KEPT void huge_frame(void)
{
    char locals[128 * 1024];
    keep_in_memory(locals);
    burns();
}

KEPT void frameless_leaf(void)
{
    spin(500000);
}

KEPT int compares_slowly(const void *a, const void *b)
{
    spin(20000);
    return *(const char *)a - *(const char *)b;
}

KEPT void hidden_callers(void)
{
    FOR_CPU_MS (BURN_MS)
        frameless_leaf();
    FOR_CPU_MS (BURN_MS) {
        char letters[] = "thequickbrownfoxjumpsoverthelazydog";
        qsort(letters, sizeof letters, 1, compares_slowly);
    }
}

static long *page;

KEPT void on_fault(int signal_number)
{
    burn_ms(BURN_MS);
    mprotect(page, sizeof *page, PROT_READ);
}

KEPT void on_user_signal(int signal_number)
{
    burn_ms(BURN_MS);
    CHECK(faults_at_once(page) == 0);
}

INLINED void enter_handlers(int flags)
{
    page = mmap(NULL, sizeof *page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = flags}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_user_signal, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
}

KEPT void nested_handlers(void)
{
    enter_handlers(0);
}

KEPT void alternate_stack(void)
{
    static char stack[128 * 1024];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    enter_handlers(SA_ONSTACK);
}

KEPT __attribute__((noreturn)) void burns_and_exits(void)
{
    burn_ms(BURN_MS);
    exit(EXIT_SUCCESS);
}

/* Its return address lies past its last byte. */
KEPT void ends_in_call(void)
{
    burns_and_exits();
}

/* Over-aligned locals, alloca and an argument on the stack make GCC describe the frame by a DWARF expression. */
KEPT void realigns(long size, long b, long c, long d, long e, long f, long on_stack)
{
    _Alignas(64) char aligned[64];
    keep_in_memory(aligned);
    keep_in_memory(alloca(size + on_stack));
    burn_ms(BURN_MS);
    burns();
}

KEPT void aligned_frame(void)
{
    realigns(100, 0, 0, 0, 0, 0, 50);
}

static void exit_at_once(int signal_number)
{
    _exit(EXIT_SUCCESS);
}

/* A stub is one jump, where few samples would land. Pointing its slot back at it makes it spin until a timer ends it.
 */
KEPT void plt_stub(void)
{
    unsigned char *stub = getppid_stub();
    int32_t slot_distance;
    CHECK(stub[0] == 0xff && stub[1] == 0x25); /* jmp *slot(%rip) */
    memcpy(&slot_distance, stub + 2, sizeof slot_distance);
    memcpy(stub + 6 + slot_distance, &stub, sizeof stub);
    signal(SIGVTALRM, exit_at_once);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = BURN_MS * 1000}, NULL);
    getppid();
}

KEPT void recurses(int frames)
{
    if (frames > 1)
        recurses(frames - 1);
    else
        spin(700000);
}

void pong(int frames);

KEPT void ping(int frames)
{
    if (frames > 0)
        pong(frames - 1);
    else
        spin(700000);
}

KEPT void pong(int frames)
{
    ping(frames - 1);
}

/* Each kind of recursion takes a tenth of the time. Rounds vary in length, to stay out of step with the sampler. */
KEPT void recursion(void)
{
    int64_t direct_ns = 0, mutual_ns = 0;
    long round = 0;
    FOR_CPU_MS (1000) {
        int64_t start_ns = thread_cpu_ns();
        recurses(10);
        int64_t between_ns = thread_cpu_ns();
        ping(10);
        direct_ns += between_ns - start_ns;
        mutual_ns += thread_cpu_ns() - between_ns;
        spin(4600000 + round++ * 777777 % 2000000);
    }
    printf("share recurses %f\n", (double)direct_ns / thread_cpu_ns());
    printf("share ping %f\n", (double)mutual_ns / thread_cpu_ns());
    printf("share pong %f\n", (double)mutual_ns / thread_cpu_ns());
}

KEPT void *in_thread(void *unused)
{
    burns();
    return NULL;
}

KEPT void in_child(void)
{
    burns();
    _exit(EXIT_SUCCESS);
}

/* The main thread only waits. */
KEPT void family(void)
{
    pthread_t threads[2];
    if (fork() == 0)
        in_child();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, in_thread, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    CHECK(wait(NULL) > 0);
    printf("cpu_ns all %d\n", 3 * BURN_MS * 1000000);
}

/* Hands a byte back and forth with a child, so that the two switch all the time. */
KEPT void chatters(void)
{
    int ends[2];
    char byte = 0;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0) {
        close(ends[0]);
        while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1) {
        }
        _exit(0);
    }
    FOR_CPU_MS (4 * BURN_MS)
        CHECK(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(shallow),         SCENARIO(deep),
        SCENARIO(huge_frame),      SCENARIO(hidden_callers),
        SCENARIO(nested_handlers), SCENARIO(alternate_stack),
        SCENARIO(ends_in_call),    SCENARIO(aligned_frame),
        SCENARIO(plt_stub),        SCENARIO(recursion),
        SCENARIO(family),          SCENARIO(chatters),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

/* Signals that the program sends itself. Handlers print what they see: masks, stacks and their order. */
#include "tasks.h"

#include <execinfo.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <xmmintrin.h>

#define SS_AUTODISARM (1U << 31)

static unsigned long bits_of(const sigset_t *set)
{
    unsigned long bits;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

static unsigned long blocked_now(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return bits_of(&blocked);
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void change_mask(int how, int number)
{
    sigset_t set = set_of(number);
    sigprocmask(how, &set, NULL);
}

static void print_masks(int number, siginfo_t *info, void *context)
{
    printf("signal %d, code %d: blocked %lx, afterwards %lx\n", number, info->si_code, blocked_now(),
           bits_of(&((ucontext_t *)context)->uc_sigmask));
}

static void print_wait(const char *call, int result)
{
    CHECK(result == -1 && errno == EINTR);
    printf("after %s: blocked %lx\n", call, blocked_now());
    raise(SIGUSR1);
}

static void temporary_masks(void)
{
    sigset_t during = set_of(SIGHUP);
    handle(SIGUSR1, print_masks, SA_RESTART);
    change_mask(SIG_BLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGTERM);
    raise(SIGUSR1);
    print_wait("sigsuspend", sigsuspend(&during));
    print_wait("ppoll", ppoll(NULL, 0, NULL, &during));
    print_wait("pselect", pselect(0, NULL, NULL, NULL, NULL, &during));
    print_wait("epoll_pwait", epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, -1, &during));
    sigset_t wanted = set_of(SIGUSR1);
    CHECK(sigwaitinfo(&wanted, NULL) == SIGUSR1);
}

static void print_action(int number)
{
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0);
    printf("action %d: default %d, ours %d, flags %x, mask %lx\n", number, action.sa_handler == SIG_DFL,
           action.sa_sigaction == print_masks, action.sa_flags, bits_of(&action.sa_mask));
}

static void block_on_return(int number, siginfo_t *info, void *context)
{
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGSEGV);
}

/* SIGURG is ignored by default, so the program survives the second. */
static void actions(void)
{
    struct sigaction once = {.sa_sigaction = print_masks, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    once.sa_mask = set_of(SIGHUP);
    CHECK(sigaction(SIGURG, &once, NULL) == 0);
    for (int i = 0; i < 2; i++) {
        print_action(SIGURG);
        raise(SIGURG);
    }
    CHECK(sigaction(SIGKILL, &once, NULL) == -1 && errno == EINVAL);
    print_action(SIGSEGV);
    handle(SIGUSR1, block_on_return, 0);
    raise(SIGUSR1);
    printf("blocked %lx\n", blocked_now());
}

static void raise_again(int number, siginfo_t *info, void *context)
{
    static int entries;
    int entry = ++entries;
    printf("enter %d: blocked %lx\n", entry, blocked_now());
    if (entry % 3)
        raise(number);
    raise(SIGUSR2);
    printf("leave %d\n", entry);
}

static void nesting(void)
{
    handle(SIGUSR2, print_masks, 0);
    handle(SIGUSR1, raise_again, 0);
    raise(SIGUSR1);
    handle(SIGUSR1, raise_again, SA_NODEFER);
    raise(SIGUSR1);
}

KEPT void print_value(int number, siginfo_t *info, void *context)
{
    CHECK(info->si_code == SI_QUEUE && info->si_pid == getpid());
    printf("real-time %d: value %d, blocked %lx\n", number - SIGRTMIN, info->si_value.sival_int, blocked_now());
}

/* All three numbers come free at once, so the kernel stacks their frames before any handler runs. */
static void queues(void)
{
    enum {
        SIGNALS = 60
    };
    sigset_t before;
    sigprocmask(SIG_BLOCK, NULL, &before);
    for (int i = 0; i < 3; i++) {
        handle(SIGRTMIN + i, print_value, 0);
        change_mask(SIG_BLOCK, SIGRTMIN + i);
    }
    for (int i = 0; i < SIGNALS; i++)
        CHECK(sigqueue(getpid(), SIGRTMIN + i * 2 % 3, (union sigval){.sival_int = i}) == 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    report_calls("print_value", SIGNALS);
}

static char other_stack[65536];
static sigjmp_buf recovery;

static void print_stacks(int number, siginfo_t *info, void *context)
{
    stack_t now, *saved = &((ucontext_t *)context)->uc_stack;
    CHECK(sigaltstack(NULL, &now) == 0);
    printf("signal %d: on it %d; saved: ours %d, size %zu, flags %x; now: size %zu, flags %x; may change %d\n", number,
           (uintptr_t)&now - (uintptr_t)other_stack < sizeof other_stack, saved->ss_sp == other_stack, saved->ss_size,
           saved->ss_flags & ~SS_DISABLE, now.ss_size, now.ss_flags, sigaltstack(&now, NULL) == 0);
    if (number == SIGSEGV)
        siglongjmp(recovery, 1);
}

KEPT long overflows(long depth)
{
    volatile char frame[1000];
    frame[0] = 1;
    return depth < 0 ? 0 : overflows(depth + 1) + frame[0];
}

static void *overflow_twice(void *unused)
{
    raise(SIGUSR1);
    CHECK(sigaltstack(&(stack_t){other_stack, .ss_size = sizeof other_stack}, NULL) == 0);
    for (volatile int i = 0; i < 2; i++)
        if (!sigsetjmp(recovery, true))
            overflows(0);
    return unused;
}

static void alternate_stack(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = limit.rlim_cur == RLIM_INFINITY ? 8 << 20 : limit.rlim_cur;
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);

    handle(SIGSEGV, print_stacks, SA_ONSTACK);
    handle(SIGUSR1, print_stacks, SA_ONSTACK);
    handle(SIGUSR2, print_stacks, 0);
    overflow_twice(NULL);
    thread_join(thread_start(overflow_twice, NULL));
    raise(SIGUSR2);
    CHECK(sigaltstack(&(stack_t){other_stack, .ss_size = 100}, NULL) == -1 && errno == ENOMEM);
    CHECK(sigaltstack(&(stack_t){other_stack, (int)SS_AUTODISARM, sizeof other_stack}, NULL) == 0);
    raise(SIGUSR1);
    raise(SIGUSR1);
}

static void print_surroundings(int number, siginfo_t *info, void *context)
{
    printf("rounding %x, interrupted with %x\n", _MM_GET_ROUNDING_MODE(),
           ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr & _MM_ROUND_MASK);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_DOWN);
    void *pcs[32];
    for (int i = 0, count = backtrace(pcs, COUNT_OF(pcs)); i < count; i++)
        printf("frame %lx\n", (uintptr_t)pcs[i] % PAGE_BYTES);
}

static void frames(void)
{
    handle(SIGUSR1, print_surroundings, 0);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    raise(SIGUSR1);
    CHECK(_MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
}

static void print_number(int number, siginfo_t *info, void *context)
{
    printf("took %d\n", number);
}

static void pending_trap(void)
{
    handle(SIGTRAP, print_number, 0);
    handle(SIGUSR1, print_number, 0);
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    sigprocmask(SIG_BLOCK, &trap, NULL);
    raise(SIGTRAP);
    raise(SIGUSR1);
    sigprocmask(SIG_UNBLOCK, &trap, NULL);
}

static void *spawn_and_raise(void *first)
{
    thread_join((pthread_t)first);
    CHECK(system("true") == 0); // NOLINT(cert-env33-c): its child resets the handlers, in the parent's memory
    raise(SIGUSR1);
    exit(EXIT_SUCCESS);
}

static void after_first_thread(void)
{
    handle(SIGUSR1, print_number, 0);
    thread_start(spawn_and_raise, (void *)pthread_self());
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(temporary_masks), SCENARIO(actions),           SCENARIO(nesting),
                                         SCENARIO(queues),          SCENARIO(alternate_stack),   SCENARIO(frames),
                                         SCENARIO(pending_trap),    SCENARIO(after_first_thread)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

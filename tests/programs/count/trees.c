/* Small scenarios whose calling-context trees can be written down. Built without tail calls: trees.S has those.
 * Most end with a call of afterwards(), whose place in the tree shows that the chain was put right. */
#include "tasks.h"

#include <setjmp.h>
#include <ucontext.h>

/* A loop that the compiler can't unroll, which would make several sites of one. */
#define REPEAT(times) for (volatile int turn = 0; turn < (times); turn++)

void two_sites(void), tail_calls(void), other_jumps(void), call_and_pop(void), push_and_return(void);
void retpolines(void), skipped_return(void), traps(void);

KEPT void leaf(void)
{
    __asm__ volatile("");
}

KEPT void afterwards(void)
{
    __asm__ volatile("");
}

KEPT void descends(int depth)
{
    if (depth > 0)
        descends(depth - 1);
    leaf();
}

KEPT void direct_recursion(void)
{
    descends(9);
    afterwards();
}

void pongs(int left);

KEPT void pings(int left)
{
    if (left > 0)
        pongs(left - 1);
    leaf();
}

KEPT void pongs(int left)
{
    pings(left - 1);
    afterwards();
}

KEPT void mutual_recursion(void)
{
    pings(10);
    afterwards();
}

static sigjmp_buf landing;

KEPT void jumps_out(void)
{
    siglongjmp(landing, 1);
}

KEPT void is_abandoned(void)
{
    jumps_out();
    leaf();
}

KEPT void lands(void)
{
    if (!sigsetjmp(landing, true))
        is_abandoned();
    afterwards();
}

KEPT void long_jump(void)
{
    REPEAT (3)
        lands();
    afterwards();
}

KEPT void skips_trap(int number, siginfo_t *info, void *context)
{
    leaf();
    registers_of(context)[REG_RIP] += 2;
}

KEPT void handler(void)
{
    handle(SIGILL, skips_trap, 0);
    REPEAT (3)
        traps();
    afterwards();
}

KEPT void escapes(int number, siginfo_t *info, void *context)
{
    jumps_out();
}

KEPT void handler_that_jumps(void)
{
    static char stack[65536];
    CHECK(sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL) == 0);
    handle(SIGILL, escapes, SA_ONSTACK);
    REPEAT (3)
        if (!sigsetjmp(landing, true))
            traps();
    afterwards();
}

static ucontext_t scheduler, coroutines[2];

KEPT void yields(ucontext_t *self)
{
    swapcontext(self, &scheduler);
    leaf();
}

KEPT void produces(void)
{
    for (;;)
        yields(&coroutines[0]);
}

KEPT void consumes(void)
{
    for (;;)
        yields(&coroutines[1]);
}

KEPT void prepare_coroutine(int index, void (*function)(void))
{
    static char stacks[2][65536];
    getcontext(&coroutines[index]);
    coroutines[index].uc_stack = (stack_t){stacks[index], .ss_size = sizeof stacks[index]};
    makecontext(&coroutines[index], function, 0);
}

KEPT void starts(int index)
{
    swapcontext(&scheduler, &coroutines[index]);
}

KEPT void resumes(int index)
{
    swapcontext(&scheduler, &coroutines[index]);
    afterwards();
}

KEPT void two_coroutines(void)
{
    prepare_coroutine(0, produces);
    prepare_coroutine(1, consumes);
    REPEAT (2)
        starts(turn);
    REPEAT (7)
        resumes(turn % 2);
}

KEPT void *resumes_elsewhere(void *unused)
{
    REPEAT (3)
        resumes(0);
    return unused;
}

KEPT void moved_coroutine(void)
{
    prepare_coroutine(0, produces);
    starts(0);
    thread_join(thread_start(resumes_elsewhere, NULL));
}

KEPT pid_t forks(void)
{
    pid_t child = fork();
    leaf();
    return child;
}

KEPT void forked(void)
{
    pid_t child = forks();
    REPEAT (child ? 2 : 5)
        afterwards();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    await_exit(child, EXIT_SUCCESS);
}

KEPT void library_calls(void)
{
    REPEAT (5)
        getppid();
    afterwards();
}

/* Two sites in each of eight functions make 256 contexts of the leaf. */
#define BRANCHES(name, callee)                                                                                         \
    KEPT void name(void)                                                                                               \
    {                                                                                                                  \
        callee();                                                                                                      \
        callee();                                                                                                      \
    }

BRANCHES(level_1, leaf)
BRANCHES(level_2, level_1)
BRANCHES(level_3, level_2)
BRANCHES(level_4, level_3)
BRANCHES(level_5, level_4)
BRANCHES(level_6, level_5)
BRANCHES(level_7, level_6)
BRANCHES(level_8, level_7)

KEPT void many_contexts(void)
{
    level_8();
    two_sites();
    tail_calls();
    mutual_recursion();
    long_jump();
    handler();
    two_coroutines();
    library_calls();
    retpolines();
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(two_sites),        SCENARIO(tail_calls),      SCENARIO(other_jumps),    SCENARIO(call_and_pop),
        SCENARIO(push_and_return),  SCENARIO(retpolines),      SCENARIO(skipped_return), SCENARIO(direct_recursion),
        SCENARIO(mutual_recursion), SCENARIO(long_jump),       SCENARIO(handler),        SCENARIO(handler_that_jumps),
        SCENARIO(two_coroutines),   SCENARIO(moved_coroutine), SCENARIO(forked),         SCENARIO(library_calls),
        SCENARIO(many_contexts),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

/* Shows what a process inherits, and ends in various ways. Each scenario first does some work to be profiled. */
#include "program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALLS = 200
};

static char **arguments;

KEPT void some_work(void)
{
    burn_ms(1);
}

static void print_signals(void)
{
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0)
            continue;
        bool is_blocked = sigismember(&blocked, number), is_pending = sigismember(&pending, number);
        if (is_blocked || is_pending || action.sa_handler != SIG_DFL)
            printf("signal %d: blocked %d, pending %d, ignored %d\n", number, is_blocked, is_pending,
                   action.sa_handler == SIG_IGN);
    }
}

static void print_settings(void)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        printf("limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    char folder[4096];
    printf("folder %s, umask %o, nice %d, personality %x, no new privileges %d, children %d\n",
           getcwd(folder, sizeof folder), umask(0), getpriority(PRIO_PROCESS, 0), personality(0xffffffff),
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), waitpid(-1, NULL, WNOHANG) >= 0);
}

static void inheritance(void)
{
    for (char **argument = arguments; *argument; argument++)
        printf("argument [%s]\n", *argument);
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d: flags %x\n", fd, fcntl(fd, F_GETFL));
    print_signals();
    print_settings();
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
}

static void echoes(void)
{
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    fputs("the target's own complaint\n", stderr);
}

static void exits_with_42(void)
{
    exit(42);
}

static void faults(void)
{
    static int *volatile nowhere;
    *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void aborts(void)
{
    abort();
}

static void is_killed(void)
{
    raise(SIGKILL);
}

static void awaits_interrupt(void)
{
    puts("waiting");
    for (;;)
        pause();
}

static void survives_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    puts("waiting");
    int number = 0;
    sigwait(&interrupt, &number);
    burn_ms(100);
    sigpending(&interrupt);
    CHECK(!sigismember(&interrupt, SIGINT)); /* a second one would be sonde passing on what both had got */
    puts("tidied up");
    exit(3);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(inheritance), SCENARIO(echoes),    SCENARIO(exits_with_42),    SCENARIO(faults),
        SCENARIO(aborts),      SCENARIO(is_killed), SCENARIO(awaits_interrupt), SCENARIO(survives_interrupt),
    };
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; i < CALLS; i++)
        some_work();
    report_calls("some_work", CALLS);
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

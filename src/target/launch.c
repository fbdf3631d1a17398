#include "target/launch.h"

#include "base/scoped.h"
#include "target/program.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    EXIT_NEVER_STARTED = 127
};

static const int caught_signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};

/* What sonde changes in itself, and the command must have as it was. */
typedef struct {
    sigset_t mask;
    struct sigaction on_child;
} Inheritance;

static int catch_signals(Inheritance *inheritance)
{
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < G_N_ELEMENTS(caught_signals); i++)
        sigaddset(&caught, caught_signals[i]);
    sigprocmask(SIG_BLOCK, &caught, &inheritance->mask);
    /* Were it ignored, the kernel would throw the exit status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static G_NORETURN void become_command(const char *path, char **argv, const Inheritance *inheritance, int channel_fd)
{
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    char go;
    if (read(channel_fd, &go, 1) == 1) {
        execvp(path, argv);
        send(channel_fd, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(EXIT_NEVER_STARTED);
}

bool launch_fork(Launch *launch, char **argv, GError **error)
{
    *launch =
        (Launch){.path = program_find(argv[0], error), .channel_fd = -1, .signal_fd = -1, .bystander.channel_fd = -1};
    if (!launch->path)
        return false;
    Inheritance inheritance;
    launch->signal_fd = catch_signals(&inheritance);
    launch->bystander = bystander_start();
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return fail_errno(error, "cannot start %s", argv[0]);
    scoped_fd theirs = channel[1];
    launch->channel_fd = channel[0];
    /* Orphans stay our descendants, or a daemon would escape with probes that nobody watches. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    launch->pid = fork();
    if (launch->pid == 0) {
        close(launch->channel_fd);
        become_command(launch->path, argv, &inheritance, theirs);
    }
    return launch->pid > 0 || fail_errno(error, "cannot start %s", argv[0]);
}

void launch_release(const Launch *launch)
{
    send(launch->channel_fd, "", 1, MSG_NOSIGNAL);
}

bool launch_await_exec(Launch *launch, GError **error)
{
    int cause;
    if (read(launch->channel_fd, &cause, sizeof cause) == sizeof cause)
        return cause == ENOENT
                   ? fail(error, SONDE_ERROR_NOT_FOUND, "cannot run %s: its interpreter is missing; install it",
                          launch->path)
                   : fail(error, SONDE_ERROR_NOT_EXECUTABLE, "cannot run %s: %s", launch->path, g_strerror(cause));
    fd_close(&launch->channel_fd);
    return true;
}

void launch_forward_signals(const Launch *launch)
{
    struct signalfd_siginfo info;
    while (read(launch->signal_fd, &info, sizeof info) == sizeof info) {
        int number = (int)info.ssi_signo;
        pid_t sender = (pid_t)info.ssi_pid;
        if (number == SIGCHLD || sender == getpid())
            continue;
        bool is_in_our_group = getpgid(launch->pid) == getpgrp();
        bool is_from_terminal = info.ssi_code == SI_KERNEL && number != SIGHUP;
        bool has_it = bystander_got_signal(&launch->bystander, number) && (is_in_our_group || is_from_terminal);
        if (!has_it && sender != launch->pid)
            kill(launch->pid, number);
    }
}

void launch_clear(Launch *launch)
{
    bool never_ran = launch->channel_fd >= 0 && launch->pid > 0;
    fd_close(&launch->channel_fd);
    if (never_ran)
        waitpid(launch->pid, NULL, 0);
    bystander_stop(&launch->bystander);
    fd_close(&launch->signal_fd);
    g_free(launch->path);
}

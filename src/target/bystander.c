#include "target/bystander.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The sender may reach sonde a moment before the others. */
#define GRACE_NS (2 * MILLISECONDS)

enum {
    ANSWER_PATIENCE_US = 200000
};

static G_NORETURN void answer_questions(int channel_fd)
{
    /* Under another name, or "pkill sonde" would look like a signal to the group. */
    prctl(PR_SET_NAME, "bystander");
    for (int number; read(channel_fd, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        struct timespec grace = timespec_from_ns(GRACE_NS);
        bool got = sigtimedwait(&asked, NULL, &grace) == number;
        send(channel_fd, &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(0);
}

Bystander bystander_start(void)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return (Bystander){.channel_fd = -1};
    scoped_fd theirs = channel[1];
    Bystander bystander = {fork(), channel[0]};
    if (bystander.pid == 0) {
        /* Or whoever waits for the other end of an inherited pipe to close would wait for this process too. */
        dup2(theirs, STDIN_FILENO);
        closefrom(STDIN_FILENO + 1);
        answer_questions(STDIN_FILENO);
    }
    setsockopt(bystander.channel_fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = ANSWER_PATIENCE_US},
               sizeof(struct timeval));
    return bystander;
}

void bystander_stop(Bystander *bystander)
{
    fd_close(&bystander->channel_fd);
    if (bystander->pid > 0) {
        kill(bystander->pid, SIGKILL);
        waitpid(bystander->pid, NULL, 0);
    }
}

bool bystander_got_signal(const Bystander *bystander, int number)
{
    bool got = false;
    return send(bystander->channel_fd, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(bystander->channel_fd, &got, sizeof got) == sizeof got && got;
}

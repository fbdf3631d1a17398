#include "target/attachment.h"

#include "base/scoped.h"
#include "target/access.h"
#include "target/pacer.h"
#include "target/procfs.h"

#include <signal.h>
#include <sys/signalfd.h>

/* Ctrl-Z is among them: a suspended sonde could neither keep the budget nor let go of a thread that it had stopped. */
static const int parting_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
static const int other_signals[] = {SIGCHLD, SIGPIPE, SIGXFSZ, SIGTTOU, SIGTTIN};

static sigset_t parting_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(parting_signals); i++)
        sigaddset(&set, parting_signals[i]);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler == SIG_IGN)
        sigdelset(&set, SIGHUP); /* under nohup */
    return set;
}

static int catch_signals(void)
{
    sigset_t caught = parting_set();
    for (size_t i = 0; i < G_N_ELEMENTS(other_signals); i++)
        sigaddset(&caught, other_signals[i]);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, no stop would be announced */
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static char *find_program(pid_t pid)
{
    g_autofree char *link = procfs_program_link(pid);
    char *path = g_file_read_link(link, NULL);
    TaskStat stat;
    if (!path)
        return g_strdup(procfs_stat(pid, pid, &stat) ? stat.name : "program");
    path[procfs_path_length(path)] = '\0';
    return path;
}

bool attachment_open(Attachment *attachment, pid_t id, double cpu_share, GError **error)
{
    g_autofree char *status = procfs_read(id, id, "status");
    pid_t pid = (pid_t)procfs_status_number(status, "Tgid", 10) ?: id;
    *attachment = (Attachment){pid, find_program(pid), catch_signals(), cpu_share};
    return access_check_looking(pid, error);
}

bool attachment_is_interrupted(const Attachment *attachment)
{
    bool is_interrupted = false;
    struct signalfd_siginfo info;
    while (read(attachment->signal_fd, &info, sizeof info) == sizeof info)
        for (size_t i = 0; i < G_N_ELEMENTS(parting_signals); i++)
            is_interrupted |= (int)info.ssi_signo == parting_signals[i];
    return is_interrupted;
}

void attachment_pace(const Attachment *attachment)
{
    sigset_t parting = parting_set();
    pacer_begin(attachment->cpu_share, &parting);
}

void attachment_clear(Attachment *attachment)
{
    pacer_end();
    fd_close(&attachment->signal_fd);
    g_free(attachment->path);
}

/* Runs a command with unusual things to inherit. Usage: unusually CMD ARGS... */
#include "program.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);

    dup2(STDIN_FILENO, 7);
    close(STDIN_FILENO);
    umask(027);

    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = 200;
    setrlimit(RLIMIT_NOFILE, &descriptors);

    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return EXIT_FAILURE;
}

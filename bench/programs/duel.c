/* Runs two commands at once, each with all its descendants on one CPU, and swaps their CPUs every few milliseconds.
 * So both get the same machine, however its speed varies. Usage: duel COMMAND... versus COMMAND...
 * It prints how many nanoseconds each took. Their own output is dropped. */
#include "program.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SWAP_MS = 10
};

typedef struct {
    pid_t pid;
    int64_t took_ns;
} Duelist;

static void pin(pid_t tid, int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(tid, sizeof cpus, &cpus);
}

static void pin_tree(pid_t pid, int cpu)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/task", pid);
    DIR *tasks = opendir(text);
    if (!tasks)
        return;
    for (const struct dirent *task; (task = readdir(tasks));)
        if (task->d_name[0] != '.')
            pin((pid_t)strtol(task->d_name, NULL, 10), cpu);
    closedir(tasks);

    snprintf(text, sizeof text, "/proc/%d/task/%d/children", pid, pid);
    int fd = open(text, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    char *at = text;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10)) > 0;)
        pin_tree(child, cpu);
}

static pid_t start(char **command, int cpu)
{
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        pin(0, cpu);
        int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        execvp(command[0], command);
        _exit(127);
    }
    return pid;
}

static void find_two_cpus(int cpus[2])
{
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) >= 2);
    for (int cpu = 0, found = 0; found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
}

int main(int argc, char **argv)
{
    int split = 1;
    while (split < argc && strcmp(argv[split], "versus") != 0)
        split++;
    CHECK(split > 1 && split < argc - 1);
    argv[split] = NULL;
    int cpus[2];
    find_two_cpus(cpus);

    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    Duelist duelists[] = {{start(argv + 1, cpus[0])}, {start(argv + split + 1, cpus[1])}};
    struct pollfd ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] = (struct pollfd){.fd = (int)syscall(SYS_pidfd_open, duelists[i].pid, 0), .events = POLLIN};
    for (int swaps = 1; ends[0].fd >= 0 || ends[1].fd >= 0; swaps++) {
        poll(ends, 2, SWAP_MS);
        /* Our own time, and the moment when both are on one CPU, fall on each side in turn. */
        for (int turn = 0; turn < 2; turn++) {
            int i = (turn + swaps / 2) % 2;
            int status;
            if (ends[i].fd >= 0 && waitpid(duelists[i].pid, &status, WNOHANG) > 0) {
                CHECK(status == 0);
                duelists[i].took_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
                ends[i].fd = -1;
            } else if (ends[i].fd >= 0) {
                pin_tree(duelists[i].pid, cpus[(i + swaps) % 2]);
            }
        }
    }
    printf("%ld %ld\n", duelists[0].took_ns, duelists[1].took_ns);
    return 0;
}

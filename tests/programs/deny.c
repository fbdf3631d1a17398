/* Runs a command with some system calls failing, as a locked-down machine or a container would have it.
 * Usage: deny CALL[,CALL...] ERRNO_NUMBER|kill CMD ARGS... */
#include "program.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    {"perf_event_open", SYS_perf_event_open}, {"ptrace", SYS_ptrace}, {"pidfd_getfd", SYS_pidfd_getfd},
    {"memfd_create", SYS_memfd_create},       {"kcmp", SYS_kcmp},     {"reboot", SYS_reboot},
    {"personality", SYS_personality},
};

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    unsigned denial = strcmp(argv[2], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | atoi(argv[2]);
    struct sock_filter steps[2 * COUNT_OF(calls) + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (!strstr(argv[1], calls[i].name))
            continue;
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1);
        steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, denial);
    }
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, steps}) == 0);
    execvp(argv[3], argv + 3);
    perror(argv[3]);
    return EXIT_FAILURE;
}

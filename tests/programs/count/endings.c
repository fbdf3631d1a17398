/* Makes some calls, and then ends or replaces itself in one of many ways. */
#include "tasks.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    CALLS = 1000
};

static char **arguments;

KEPT void step(void)
{
    __asm__ volatile("");
}

KEPT void takes_steps(void)
{
    for (int i = 0; i < CALLS; i++)
        step();
}

static void *exit_process(void *unused)
{
    _exit(9);
}

static void exits_from_thread(void)
{
    thread_join(thread_start(exit_process, NULL));
}

static void *outlive(void *first)
{
    thread_join((pthread_t)first);
    puts("the last thread");
    return NULL;
}

static void first_thread_leaves(void)
{
    thread_start(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static void aborts(void)
{
    abort();
}

/* One block of four instructions, whose second faults. */
__attribute__((naked)) KEPT void faults(void)
{
    __asm__("xor %eax, %eax; mov %eax, (%rax); nop; ret");
}

static void faults_while_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGSEGV, _exit);
    sigprocmask(SIG_BLOCK, &all, NULL);
    faults();
}

/* The kernel has nowhere to put the handler's frame. */
static void faults_without_stack(void)
{
    signal(SIGSEGV, _exit);
    __asm__ volatile("xor %esp, %esp; push %rax");
}

static void is_killed(void)
{
    raise(SIGKILL);
}

static void waits(void)
{
    printf("process id %d\nwaiting\n", getpid());
    for (;;)
        pause();
}

static void print_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder != NULL);
    for (struct dirent *entry; (entry = readdir(folder));)
        printf("descriptor %s\n", entry->d_name);
    closedir(folder);
}

/* The scenario that the others exec. */
static void successor(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("named %s, first thread %d, blocked %d, ignored %d, default %d\n", arguments[0], gettid() == getpid(),
           sigismember(&blocked, SIGHUP), signal(SIGUSR1, SIG_DFL) == SIG_IGN, signal(SIGUSR2, SIG_DFL) == SIG_DFL);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    print_descriptors();
}

static char *const successor_arguments[] = {"another name", "successor", NULL};
static char *const successor_environment[] = {"ONLY=this", NULL};

static void execs(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGHUP);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, _exit);
    CHECK(execve((char *)getauxval(AT_EXECFN), successor_arguments, successor_environment) == 0);
}

static void *exec_on_thread(void *unused)
{
    execs();
    return unused;
}

static void execs_from_thread(void)
{
    thread_join(thread_start(exec_on_thread, NULL));
}

static void execs_descriptor(void)
{
    int fd = open((char *)getauxval(AT_EXECFN), O_RDONLY | O_CLOEXEC);
    CHECK(fexecve(fd, successor_arguments, successor_environment) == 0);
}

static void closes_all_and_execs(void)
{
    print_descriptors();
    for (int fd = 3; fd < 1100; fd++)
        if (close(fd) == 0)
            printf("closed %d\n", fd);
    closefrom(3);
    CHECK(chdir("/") == 0);
    execs();
}

static void try_exec(const char *path, char *const *words)
{
    CHECK(execve(path, words, environ) == -1);
    printf("%s\n", strerror(errno));
}

static void try_exec_of_text(const char *text, mode_t mode)
{
    int fd = creat("candidate", mode);
    CHECK(write(fd, text, strlen(text)) >= 0 && close(fd) == 0);
    try_exec("./candidate", successor_arguments);
    unlink("candidate");
}

static void fails_to_exec(void)
{
    static char too_long[200000];
    memset(too_long, 'x', sizeof too_long - 1);
    try_exec("/nonexistent", successor_arguments);
    try_exec("/", successor_arguments);
    try_exec((char *)8, successor_arguments);
    try_exec("/bin/false", (char *[]){"false", (char *)8, NULL});
    try_exec("/bin/false", (char *[]){"false", too_long, NULL});
    try_exec_of_text("#!/bin/false\n", 0644);
    try_exec_of_text("neither a script nor a program\n", 0755);
    try_exec_of_text("\177ELF and no more\n", 0755);
    try_exec_of_text("#!/nonexistent\n", 0755);
    try_exec_of_text("#!./candidate\n", 0755);
    print_descriptors();
    takes_steps();
}

/* The child has new code to run, and a program to start, well after its parent has gone. */
static void leaves_a_child(void)
{
    int parent_alive[2];
    CHECK(pipe(parent_alive) == 0);
    if (fork() != 0)
        exit(5);
    close(parent_alive[1]);
    CHECK(read(parent_alive[0], &(char){0}, 1) == 0);
    usleep(300000);
    takes_steps();
    CHECK(execlp("echo", "echo", "the child went on", NULL) == 0);
}

static int keep_memory(void *unused)
{
    sleep(1);
    puts("the keeper is done");
    return 0;
}

/* Its memory lasts longer than it does, as it may when a monitor is reading its maps. */
static void leaves_its_memory(void)
{
    static _Alignas(16) char stack[16 * PAGE_BYTES];
    printf("process id %d\n", getpid());
    usleep(200000); /* so that sonde comes to know it */
    CHECK(clone(keep_memory, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL) > 0);
    _exit(0);
}

/* EVEX, with an opcode that means nothing in its map. */
static void undecodable(void)
{
    __asm__ volatile(".byte 0x62, 0xf3, 0x7c, 0x48, 0xfe, 0xc0, 0x00");
}

static void far_jump(void)
{
    __asm__ volatile("ljmp *(%rsp)");
}

static void old_system_call(void)
{
    __asm__ volatile("mov $20, %%eax; int $0x80" ::: "rax");
}

static void trap_flag(void)
{
    __asm__ volatile("pushf; orl $0x100, (%rsp); popf; nop; nop");
}

static void undecodable_after_vfork(void)
{
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
    if (vfork() == 0)
        undecodable(); // NOLINT(clang-analyzer-unix.Vfork)
    CHECK(wait(NULL) > 0);
    puts("the parent went on");
}

static void limits_memory(void)
{
    const rlim_t bytes = 1 << 30;
    struct rlimit limit;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, 2 * bytes}) == 0 && getrlimit(RLIMIT_AS, &limit) == 0);
    CHECK(limit.rlim_cur == bytes && limit.rlim_max == 2 * bytes && sbrk(1 << 20) != (void *)-1);
    execlp("sh", "sh", "-c", "ulimit -v", NULL);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(exits_from_thread),
        SCENARIO(first_thread_leaves),
        SCENARIO(aborts),
        SCENARIO(faults),
        SCENARIO(faults_while_blocked),
        SCENARIO(faults_without_stack),
        SCENARIO(is_killed),
        SCENARIO(waits),
        SCENARIO(successor),
        SCENARIO(execs),
        SCENARIO(execs_from_thread),
        SCENARIO(execs_descriptor),
        SCENARIO(closes_all_and_execs),
        SCENARIO(fails_to_exec),
        SCENARIO(leaves_a_child),
        SCENARIO(leaves_its_memory),
        SCENARIO(undecodable),
        SCENARIO(far_jump),
        SCENARIO(old_system_call),
        SCENARIO(trap_flag),
        SCENARIO(undecodable_after_vfork),
        SCENARIO(limits_memory),
    };
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    takes_steps();
    printf("each takes_steps %d\n", CALLS);
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

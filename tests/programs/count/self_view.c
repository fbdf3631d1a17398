/* Asks the kernel about itself, in ways that could give a translator away. It builds against any libc. */
#include "tasks.h"

#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    GET_AUXV = 0x41555856, /* for prctl, from Linux 6.4 */
    CALLS = 1000
};

extern const char _start[];
extern const Elf64_Ehdr __ehdr_start;

static size_t read_file(const char *path, void *bytes, size_t size)
{
    int fd = open(path, O_RDONLY);
    ssize_t length = read(fd, bytes, size);
    CHECK(length > 0 && close(fd) == 0);
    return length;
}

static void print_file(const char *path)
{
    char text[PAGE_BYTES];
    size_t length = read_file(path, text, sizeof text);
    for (size_t i = 0; i < length; i++)
        putchar(text[i] ?: '|');
    putchar('\n');
}

static void check_own_file(const char *link)
{
    char path[PAGE_BYTES] = "";
    CHECK(readlink(link, path, sizeof path - 1) > 0);
    puts(path);
    char start[5];
    CHECK(readlinkat(AT_FDCWD, link, start, sizeof start) == sizeof start && memcmp(start, path, sizeof start) == 0);
    Elf64_Ehdr header;
    read_file(link, &header, sizeof header);
    CHECK(memcmp(&header, &__ehdr_start, sizeof header) == 0);
    struct stat by_link, by_path;
    CHECK(stat(link, &by_link) == 0 && stat(path, &by_path) == 0 && by_link.st_ino == by_path.st_ino);
}

static void names(void)
{
    char by_number[64];
    snprintf(by_number, sizeof by_number, "/proc/%d/exe", getpid());
    check_own_file("/proc/self/exe");
    check_own_file("/proc/thread-self/exe");
    check_own_file(by_number);
    print_file("/proc/self/comm");
    puts((char *)getauxval(AT_EXECFN));
}

static void execs_itself(void)
{
    names();
    fflush(stdout);
    CHECK(execl("/proc/self/exe", "again", "names", NULL) == 0);
}

static void command_line(void)
{
    print_file("/proc/self/cmdline");
}

static void check_vector(const Elf64_auxv_t *vector)
{
    int seen = 0;
    for (; vector->a_type != AT_NULL; vector++) {
        uint64_t type = vector->a_type;
        if (type == AT_ENTRY || type == AT_PHDR || type == AT_PHNUM || type == AT_BASE)
            seen += vector->a_un.a_val == getauxval(type);
    }
    CHECK(seen == 4);
}

static void auxiliary_vector(void)
{
    CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start);
    CHECK(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    Elf64_auxv_t from_file[64] = {0}, from_call[64] = {0};
    read_file("/proc/self/auxv", from_file, sizeof from_file);
    check_vector(from_file);
    if (prctl(GET_AUXV, from_call, sizeof from_call, 0, 0) > 0)
        check_vector(from_call);
    printf("page %lu, secure %lu, platform %s, features %lx\n", getauxval(AT_PAGESZ), getauxval(AT_SECURE),
           (char *)getauxval(AT_PLATFORM), getauxval(AT_HWCAP2));
}

/* Alone, none of this is the same twice. */
static void chance(void)
{
    const uint64_t *random = (const uint64_t *)getauxval(AT_RANDOM);
    printf("%lx %lx, stack %p, code %p, libc %p, break %p\n", random[0], random[1], &random, chance, stdout, sbrk(0));
}

/* By the raw call, since musl's sbrk refuses. */
static void grows_break(void)
{
    const long gigabyte = 1L << 30;
    char *start = (char *)syscall(SYS_brk, 0);
    for (int round = 0; round < 2; round++) {
        CHECK(syscall(SYS_brk, start + gigabyte) == (long)(start + gigabyte));
        for (volatile char *byte = start + gigabyte - 1; byte > start; byte -= gigabyte / 16) {
            CHECK(*byte == 0);
            *byte = 1;
        }
        CHECK(syscall(SYS_brk, start) == (long)start);
    }
    CHECK(syscall(SYS_brk, PAGE_BYTES) == (long)start);
}

static int64_t kernel_clock_ns(clockid_t clock)
{
    struct timespec now;
    CHECK(syscall(SYS_clock_gettime, clock, &now) == 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEPT void reads_clock(clockid_t clock)
{
    int64_t before_ns = kernel_clock_ns(clock), now_ns = clock_ns(clock);
    CHECK(before_ns <= now_ns && now_ns <= kernel_clock_ns(clock));
}

static void clocks(void)
{
    unsigned cpu = 0;
    cpu_set_t only = {0};
    CHECK(syscall(SYS_getcpu, &cpu, NULL, NULL) == 0);
    CPU_SET(cpu, &only);
    CHECK(sched_setaffinity(0, sizeof only, &only) == 0);
    for (int i = 0; i < CALLS; i++) {
        reads_clock(CLOCK_MONOTONIC);
        reads_clock(CLOCK_THREAD_CPUTIME_ID);
        CHECK(sched_getcpu() == (int)cpu);
    }
    report_calls("reads_clock", 2 * CALLS);
    printf("asked cpu %d\n", CALLS);
}

static __thread long own_number = 5;

KEPT void *takes_number(void *number)
{
    own_number += (long)number;
    raise(SIGUSR1);
    return NULL;
}

KEPT void prints_number(int number, siginfo_t *info, void *context)
{
    printf("number %ld\n", own_number);
}

/* Each libc has its own ways with thread storage, signals and children. */
static void libc_services(void)
{
    handle(SIGUSR1, prints_number, 0);
    for (long i = 0; i < 3; i++)
        thread_join(thread_start(takes_number, (void *)i));
    pid_t child = fork();
    if (child == 0)
        _exit((int)own_number);
    await_exit(child, 5);
    grows_break();
    report_calls("takes_number", 3);
    report_calls("prints_number", 3);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(names),  SCENARIO(execs_itself),     SCENARIO(command_line),
        SCENARIO(clocks), SCENARIO(auxiliary_vector), SCENARIO(libc_services),
        SCENARIO(chance),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

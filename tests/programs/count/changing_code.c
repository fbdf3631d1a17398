/* Puts new code where other code has run, and checks that the new code runs. */
#include "tasks.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    VERSIONS = 40,
    CALLS = 100,
    READ_WRITE = PROT_READ | PROT_WRITE,
    READ_RUN = PROT_READ | PROT_EXEC,
    ANY_ACCESS = READ_WRITE | PROT_EXEC,
    FRESH = MAP_PRIVATE | MAP_ANONYMOUS
};

static uint8_t *map_page(void *where, int protection, int flags, int fd)
{
    uint8_t *page = mmap(where, PAGE_BYTES, protection, flags | (where ? MAP_FIXED : 0), fd, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

static void protect(void *page, int protection)
{
    CHECK(mprotect(page, PAGE_BYTES, protection) == 0);
}

/* mov $version, %eax; ret */
static void write_stub(uint8_t *code, int version)
{
    code[0] = 0xb8;
    memcpy(code + 1, &version, sizeof version);
    code[5] = 0xc3;
}

KEPT int calls_stub(const void *code)
{
    int result = ((int (*)(void))code)();
    __asm__ volatile("");
    return result;
}

static void expect_version(const void *code, int version)
{
    for (int i = 0; i < CALLS; i++)
        CHECK(calls_stub(code) == version);
}

/* The stub is reached from other generated code too, by a direct jump that doesn't change. */
static void writable_page(void)
{
    uint8_t *page = map_page(NULL, ANY_ACCESS, FRESH, -1);
    memcpy(page, (uint8_t[]){0xeb, 62}, 2);
    for (int version = 0; version < VERSIONS; version++) {
        write_stub(page + 64, version);
        expect_version(page, version);
        expect_version(page + 64, version);
    }
    report_calls("calls_stub", 2 * VERSIONS * CALLS);
}

/* The JVM does this to tell a 386. Here the stub lies at each misalignment, and is first met with the check on. */
static void alignment_check(void)
{
    uint8_t *page = map_page(NULL, ANY_ACCESS, FRESH, -1);
    for (int version = 0; version < 4; version++) {
        uint8_t *stub = page + 17 * version;
        write_stub(stub, version);
        int result;
        __asm__ volatile("sub $128, %%rsp; pushf; pushf; orl $0x40000, (%%rsp); popf; call *%1; popf; add $128, %%rsp"
                         : "=a"(result)
                         : "r"(stub)
                         : "memory", "cc");
        CHECK(result == version);
    }
}

static void protection_flips(void)
{
    uint8_t *page = map_page(NULL, READ_WRITE, FRESH, -1);
    for (int version = 0; version < VERSIONS; version++) {
        write_stub(page, version);
        protect(page, READ_RUN);
        expect_version(page, version);
        protect(page, READ_WRITE);
    }
    report_calls("calls_stub", VERSIONS * CALLS);
}

static void second_mapping(void)
{
    int fd = memfd_create("code", 0);
    CHECK(ftruncate(fd, PAGE_BYTES) == 0);
    uint8_t *to_run = map_page(NULL, READ_RUN, MAP_SHARED, fd), *to_write = map_page(NULL, READ_WRITE, MAP_SHARED, fd);
    for (int version = 0; version < VERSIONS; version++) {
        write_stub(to_write, version);
        expect_version(to_run, version);
    }
    report_calls("calls_stub", VERSIONS * CALLS);
}

/* By turns the page is mapped over, and has another moved onto it. */
static void replaced_mapping(void)
{
    uint8_t *page = map_page(NULL, READ_WRITE, FRESH, -1);
    for (int version = 0; version < VERSIONS; version++) {
        uint8_t *next = map_page(version % 2 ? page : NULL, READ_WRITE, FRESH, -1);
        write_stub(next, version);
        protect(next, READ_RUN);
        CHECK(next == page || mremap(next, PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
        expect_version(page, version);
    }
    report_calls("calls_stub", VERSIONS * CALLS);
}

/* incl 1(%rip), which is the immediate of the very next instruction. */
static void next_instruction(void)
{
    uint8_t *page = map_page(NULL, ANY_ACCESS, FRESH, -1);
    memcpy(page, (uint8_t[]){0xff, 0x05, 1, 0, 0, 0}, 6);
    write_stub(page + 6, 0);
    for (int version = 1; version <= VERSIONS; version++)
        CHECK(calls_stub(page) == version);

    /* The same through the frame pointer: push %rbp; mov %rdi, %rbp; incl 9(%rbp); pop %rbp */
    memcpy(page, (uint8_t[]){0x55, 0x48, 0x89, 0xfd, 0xff, 0x45, 9, 0x5d}, 8);
    write_stub(page + 8, 0);
    for (int version = 1; version <= VERSIONS; version++)
        CHECK(((int (*)(void *))page)(page) == version);
}

__attribute__((naked, aligned(8))) KEPT int patched(void)
{
    __asm__("mov $-1, %eax; ret");
}

static void own_text(void)
{
    uint8_t *code = (uint8_t *)patched, *page = code - (uintptr_t)code % PAGE_BYTES;
    for (int version = 0; version < 5; version++) {
        CHECK(patched() == version - 1);
        protect(page, ANY_ACCESS);
        write_stub(code, version);
        protect(page, READ_RUN);
    }
    report_calls("patched", 5);
}

static atomic_int version_seen;

static void *follow_versions(void *code)
{
    while (version_seen < VERSIONS)
        version_seen = calls_stub(code);
    return NULL;
}

/* The immediate is aligned, so the other thread sees the old one or the new. */
static void under_another_thread(void)
{
    uint8_t *code = map_page(NULL, ANY_ACCESS, FRESH, -1) + 3;
    write_stub(code, 0);
    pthread_t thread = thread_start(follow_versions, code);
    for (int version = 1; version <= VERSIONS; version++) {
        *(atomic_int *)(code + 1) = version;
        while (version_seen != version)
            usleep(100);
    }
    thread_join(thread);
}

static sigjmp_buf recovery;
static uint8_t *origin;

static void print_fault(int number, siginfo_t *info, void *context)
{
    printf("code %d, address %td, pc %td\n", info->si_code, (uint8_t *)info->si_addr - origin,
           (uint8_t *)registers_of(context)[REG_RIP] - origin);
    siglongjmp(recovery, 1);
}

static void expect_fault(const void *code)
{
    if (sigsetjmp(recovery, true))
        return;
    printf("no fault, but %d\n", calls_stub(code));
    exit(EXIT_FAILURE);
}

/* The stub straddles two pages, and follows some nops. */
static void withdrawn(void)
{
    handle(SIGSEGV, print_fault, 0);
    origin = mmap(NULL, 2 * PAGE_BYTES, READ_WRITE, FRESH, -1, 0);
    uint8_t *second = origin + PAGE_BYTES, *code = second - 8;
    memset(code, 0x90, 6);
    write_stub(code + 6, 1);
    expect_fault(code);
    protect(origin, READ_RUN);
    expect_fault(code);
    protect(second, READ_RUN);
    expect_version(code, 1);
    protect(second, PROT_READ);
    expect_fault(code);
    CHECK(munmap(origin, PAGE_BYTES) == 0);
    expect_fault(code);
}

static void *use_library(const char *name, const char *function, long factor)
{
    void *library = dlopen(name, RTLD_NOW);
    CHECK(library != NULL);
    long (*step)(long) = dlsym(library, function);
    for (long i = 0; i < CALLS; i++)
        CHECK(step(i) == i * factor);
    CHECK(dlclose(library) == 0);
    return step;
}

static void libraries(void)
{
    void *first = use_library("libplugin.so", "plugin_step", 1005);
    CHECK(use_library("libother.so", "other_step", 2011) == first);
    CHECK(use_library("libplugin.so", "plugin_step", 1005) == first);
    report_calls("plugin_step", 2 * CALLS);
    report_calls("other_step", CALLS);
}

int alone_in_page(void);
__asm__(".pushsection .text.alone, \"ax\"; .balign 4096; .type alone_in_page, @function\n"
        "alone_in_page: mov $5, %eax; ret; .size alone_in_page, . - alone_in_page; .balign 4096; .popsection");

/* Halfway, an anonymous copy takes the place of a function that one site calls directly. */
static void moved_callee(void)
{
    uint8_t *copy = map_page(NULL, READ_WRITE, FRESH, -1);
    memcpy(copy, (void *)alone_in_page, PAGE_BYTES);
    protect(copy, READ_RUN);
    for (volatile int i = 0; i < 2 * CALLS; i++) {
        if (i == CALLS)
            CHECK(mremap(copy, PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, alone_in_page) != MAP_FAILED);
        CHECK(alone_in_page() == 5);
    }
    report_calls("alone_in_page", CALLS);
    report_calls("[jit]", CALLS);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(writable_page),        SCENARIO(protection_flips), SCENARIO(second_mapping),
        SCENARIO(replaced_mapping),     SCENARIO(next_instruction), SCENARIO(own_text),
        SCENARIO(under_another_thread), SCENARIO(withdrawn),        SCENARIO(libraries),
        SCENARIO(alignment_check),      SCENARIO(moved_callee),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

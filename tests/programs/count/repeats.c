/* Repeated string instructions of several lengths, in both directions, and across a fault. */
#include "machine.h"
#include "tasks.h"

#include <sys/mman.h>

enum {
    MILLION = 1000000
};

static _Alignas(PAGE_BYTES) uint8_t source[MILLION + 2], copy[MILLION + 2];

/* Both return where the next byte would have gone. */
__attribute__((naked)) KEPT uint8_t *copies_up(uint8_t *to, const uint8_t *from, size_t count)
{
    __asm__("mov %rdx, %rcx; rep movsb; mov %rdi, %rax; ret");
}

__attribute__((naked)) KEPT uint8_t *copies_down(uint8_t *to, const uint8_t *from, size_t count)
{
    __asm__("mov %rdx, %rcx; std; rep movsb; cld; mov %rdi, %rax; ret");
}

static void check_and_clear(size_t count)
{
    CHECK(copy[0] == 0 && memcmp(copy + 1, source + 1, count) == 0 && copy[count + 1] == 0);
    memset(copy, 0, sizeof copy);
}

static void allow_writing(int number, siginfo_t *info, void *context)
{
    CHECK((registers_of(context)[REG_EFL] & DIRECTION_FLAG) && !(__builtin_ia32_readeflags_u64() & DIRECTION_FLAG));
    CHECK(mprotect(copy + 8 * PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);
}

int main(void)
{
    static const size_t counts[] = {0, 1, MILLION};
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = i % 251 + 1;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        CHECK(copies_up(copy + 1, source + 1, counts[i]) == copy + 1 + counts[i]);
        check_and_clear(counts[i]);
        CHECK(copies_down(copy + counts[i], source + counts[i], counts[i]) == copy);
        check_and_clear(counts[i]);
    }

    /* The handler must not inherit the direction flag, and the copy goes on from where it stopped. */
    handle(SIGSEGV, allow_writing, 0);
    CHECK(mprotect(copy + 8 * PAGE_BYTES, PAGE_BYTES, PROT_NONE) == 0);
    CHECK(copies_down(copy + MILLION, source + MILLION, MILLION) == copy);
    check_and_clear(MILLION);

    report_instructions("copies_up", 4 * COUNT_OF(counts));
    report_instructions("copies_down", 6 * (COUNT_OF(counts) + 1));
    return EXIT_SUCCESS;
}

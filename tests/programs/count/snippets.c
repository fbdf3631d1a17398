/* Runs a group of assembly snippets, and prints all the state that each leaves, or that its fault shows a handler.
 * The program is linked at a fixed address, so two runs print the same. Usage: snippets GROUP */
#include "machine.h"
#include "tasks.h"

#include <sys/mman.h>

/* Code that runs again may take another path through a translator. */
enum {
    ROUNDS = 4,
    PAGE_FAULT = 14,
    WRITE_OR_FETCH = 0x12
};

typedef struct {
    const char *group;
    const char *name;
    const void *code;
} Snippet;

extern const Snippet __start_snippets[], __stop_snippets[];

_Alignas(64) uint64_t scratch[64];
_Alignas(PAGE_BYTES) char forbidden[PAGE_BYTES];
static _Alignas(64) char stack[PAGE_BYTES];

/* Its changes to the context show in the state that the snippet leaves. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    greg_t *registers = registers_of(context);
    printf("signal %d, code %d, address %p, pc %llx, trap %lld, access %llx, flags %llx, r10 %llx, r11 %llx\n", number,
           info->si_code, info->si_addr, registers[REG_RIP], registers[REG_TRAPNO],
           registers[REG_TRAPNO] == PAGE_FAULT ? registers[REG_ERR] & WRITE_OR_FETCH : 0,
           registers[REG_EFL] & FREE_FLAGS, registers[REG_R10], registers[REG_R11]);
    registers[REG_RIP] = (greg_t)machine_stop;
    registers[REG_R10] += 1;
    registers[REG_R11] += 2;
    registers[REG_RAX] += 3;
    registers[REG_EFL] ^= 1;
    ((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[3].element[0] += 4;
    machine_spoil_vectors(vector_level());
}

static void run_snippet(const Snippet *snippet, uint64_t seed)
{
    char *top = stack + sizeof stack / 2;
    noise_fill(&machine, sizeof machine, &seed);
    noise_fill(scratch, sizeof scratch, &seed);
    noise_fill(stack, sizeof stack, &seed);
    machine.flags &= FREE_FLAGS & ~DIRECTION_FLAG;
    machine.general[STACK_POINTER] = (uintptr_t)top;
    machine_run(snippet->code, vector_level());

    printf("%s:", snippet->name);
    for (size_t i = 0; i < COUNT_OF(machine.general); i++)
        printf(" %lx", machine.general[i]);
    printf(", flags %lx, masks %lx, vectors %lx, scratch %lx, stack %lx\n", machine.flags & FREE_FLAGS,
           digest_of(machine.masks, sizeof machine.masks), digest_of(machine.vectors, sizeof machine.vectors),
           digest_of(scratch, sizeof scratch), digest_of(top - RED_ZONE_BYTES, 2 * RED_ZONE_BYTES));
}

static void expect_faults(void)
{
    static char handler_stack[65536];
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    CHECK(sigaltstack(&(stack_t){handler_stack, .ss_size = sizeof handler_stack}, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        handle(numbers[i], on_fault, SA_ONSTACK);
    CHECK(mprotect(forbidden, sizeof forbidden, PROT_NONE) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strstr(argv[1], "faults"))
        expect_faults();
    uint64_t runs = 0;
    for (const Snippet *snippet = __start_snippets; snippet < __stop_snippets; snippet++) {
        if (strcmp(snippet->group, argv[1]) != 0)
            continue;
        for (int round = 0; round < ROUNDS; round++)
            run_snippet(snippet, ++runs);
        report_calls(snippet->name, ROUNDS);
    }
    CHECK(runs > 0);
    return EXIT_SUCCESS;
}

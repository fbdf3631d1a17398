/* Builds random sequences with branches, loops and calls, runs them, and prints a digest of all that each leaves.
 * Usage: random_code SCENARIO [SEED]. The line that differs from a native run's gives the address of the sequence,
 * and the scenario `in_file` leaves the code in random.bin. */
#include "random_code.h"
#include "tasks.h"

#include <asm/prctl.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    SEQUENCES = 150,
    CALLEES = 3,
    ROUNDS = 3,
    NESTING = 3,
    TICKS = 3000,
    CODE_BYTES = 4 << 20
};

typedef struct {
    uint8_t code[CODE_BYTES];
    RandomData data;
    _Alignas(64) uint8_t stack[65536];
} Arena;

/* One within reach of 32-bit addresses, and one far from everything. */
static Arena *const places[] = {(Arena *)0x30000000, (Arena *)0x300000000000};

static uint64_t first_seed = 1;
static const uint8_t *sequences[SEQUENCES];
static const uint8_t *callees[CALLEES];
static unsigned callee_count;

static void emit_bytes(Generator *generator, const void *bytes, size_t size)
{
    generator->next = mempcpy(generator->next, bytes, size);
}

#define EMIT_BYTES(generator, ...) emit_bytes(generator, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

/* Points the displacement that ends at `end` to the next instruction. */
static void land_here(const Generator *generator, uint8_t *end)
{
    memcpy(end - 4, &(int32_t){(int32_t)(generator->next - end)}, 4);
}

/* Each callee and each depth has a slot of its own. */
static ZydisEncoderOperand slot(const Generator *generator, int depth)
{
    return operand_relative(&generator->data->slots[callee_count * (NESTING + 1) + depth], 8);
}

static void emit_body(Generator *generator, int depth);

static void emit_branch(Generator *generator, int depth)
{
    if (generator_below(generator, 8) == 0)
        EMIT_BYTES(generator, 0xe3, 5, 0xe9, 0, 0, 0, 0); /* jrcxz over a jmp */
    else
        EMIT_BYTES(generator, 0x0f, 0x80 + generator_below(generator, 16), 0, 0, 0, 0);
    uint8_t *branch_end = generator->next;
    emit_body(generator, depth + 1);
    land_here(generator, branch_end);
}

static void emit_loop(Generator *generator, int depth)
{
    EMIT(generator, MOV, slot(generator, depth), operand_immediate(1 + generator_below(generator, 12)));
    const uint8_t *top = generator->next;
    emit_body(generator, depth + 1);
    EMIT(generator, DEC, slot(generator, depth));
    EMIT(generator, JNZ, operand_immediate((intptr_t)top));
}

/* Through the register, which holds the target, or through memory. */
static ZydisEncoderOperand indirect_operand(Generator *generator, ZydisRegister holder)
{
    if (generator_below(generator, 2))
        return operand_register(holder);
    EMIT(generator, MOV, slot(generator, NESTING), operand_register(holder));
    return slot(generator, NESTING);
}

static void emit_call(Generator *generator)
{
    const uint8_t *callee = callees[generator_below(generator, callee_count)];
    if (generator_below(generator, 2)) {
        EMIT(generator, CALL, operand_immediate((intptr_t)callee));
        return;
    }
    ZydisRegister holder = generator_pick_register(generator);
    EMIT(generator, LEA, operand_register(holder), operand_relative(callee, 8));
    EMIT(generator, CALL, indirect_operand(generator, holder));
}

static void emit_jump_over_rubbish(Generator *generator)
{
    ZydisRegister holder = generator_pick_register(generator);
    EMIT(generator, LEA, operand_register(holder), operand_relative(generator->next, 8));
    uint8_t *lea_end = generator->next;
    EMIT(generator, JMP, indirect_operand(generator, holder));
    emit_bytes(generator, &generator->seed, generator_below(generator, 8));
    land_here(generator, lea_end);
}

static void emit_body(Generator *generator, int depth)
{
    for (unsigned pieces = depth ? 1 + generator_below(generator, 2) : 4; pieces > 0; pieces--) {
        generator_emit_straight_line(generator);
        unsigned kind = generator_below(generator, 8);
        if (kind < 3 && depth < NESTING) {
            emit_branch(generator, depth);
        } else if (kind == 3 && depth < NESTING - 1) {
            emit_loop(generator, depth);
        } else if (kind == 4) {
            emit_jump_over_rubbish(generator);
        } else if (kind == 5) {
            EMIT(generator, PUSH, operand_register(generator_pick_register(generator)));
            EMIT(generator, POP, operand_register(generator_pick_register(generator)));
        } else if (callee_count > 0) {
            emit_call(generator);
        }
    }
}

static const uint8_t *emit_sequence(Generator *generator)
{
    generator->in_callee = true;
    for (callee_count = 0; callee_count < CALLEES; callee_count++) {
        callees[callee_count] = generator->next;
        emit_body(generator, 1);
        EMIT_BYTES(generator, 0xc3);
    }
    generator->in_callee = false;
    const uint8_t *start = generator->next;
    emit_body(generator, 0);
    EMIT_BYTES(generator, 0xff, 0x25, 0, 0, 0, 0); /* a jump through the word that follows */
    emit_bytes(generator, &(const void *){machine_stop}, sizeof(void *));
    return start;
}

static void generate(Arena *arena)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    CHECK(mmap(arena, sizeof *arena, PROT_READ | PROT_WRITE, flags, -1, 0) == arena);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &arena->data) == 0);
    Generator generator = {first_seed + (uintptr_t)arena, vector_level(), arena->code, &arena->data};
    for (int i = 0; i < SEQUENCES; i++) {
        sequences[i] = emit_sequence(&generator);
        CHECK(generator.next < arena->code + CODE_BYTES / 2);
    }
}

static uint64_t run_sequence(Arena *arena, const uint8_t *code, uint64_t seed)
{
    uint8_t *top = arena->stack + sizeof arena->stack;
    noise_fill(&machine, sizeof machine, &seed);
    noise_fill(&arena->data, sizeof arena->data, &seed);
    noise_fill(top - RED_ZONE_BYTES, RED_ZONE_BYTES, &seed);
    machine.flags &= FREE_FLAGS & ~DIRECTION_FLAG;
    machine.general[STACK_POINTER] = (uintptr_t)top;
    machine_run(code, vector_level());
    machine.flags &= FREE_FLAGS;
    return digest_of(&machine, sizeof machine) + digest_of(&arena->data, sizeof arena->data) +
           digest_of(top - RED_ZONE_BYTES, RED_ZONE_BYTES);
}

static void print_digests(Arena *arena)
{
    for (int i = 0; i < SEQUENCES; i++)
        for (int round = 0; round < ROUNDS; round++)
            printf("%p, round %d: %lx\n", sequences[i], round, run_sequence(arena, sequences[i], i * ROUNDS + round));
}

static void in_memory(void)
{
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        generate(places[i]);
        CHECK(mprotect(places[i], CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
        print_digests(places[i]);
    }
}

/* The least that makes a library of it, whose code is trusted not to change. */
static void move_to_file(Arena *arena)
{
    struct {
        _Alignas(4096) Elf64_Ehdr file;
        Elf64_Phdr segment;
    } head = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_DYN,
         EM_X86_64,
         EV_CURRENT,
         .e_phoff = sizeof head.file,
         .e_ehsize = sizeof head.file,
         .e_phentsize = sizeof head.segment,
         .e_phnum = 1},
        {PT_LOAD, PF_R | PF_X, sizeof head, sizeof head, sizeof head, CODE_BYTES, CODE_BYTES, sizeof head},
    };
    unlink("random.bin");
    int fd = open("random.bin", O_RDWR | O_CREAT, 0644);
    CHECK(write(fd, &head, sizeof head) == sizeof head && write(fd, arena->code, CODE_BYTES) == CODE_BYTES);
    CHECK(mmap(arena, CODE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, sizeof head) == arena);
    CHECK(close(fd) == 0);
}

static void in_file(void)
{
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        generate(places[i]);
        move_to_file(places[i]);
        print_digests(places[i]);
    }
}

static volatile int ticks;

static void on_tick(int number, siginfo_t *info, void *context)
{
    if (++ticks >= TICKS)
        set_ticking(false);
    machine_spoil_vectors(vector_level());
}

static void repeat_under_timer(Arena *arena)
{
    uint64_t expected[SEQUENCES];
    for (int i = 0; i < SEQUENCES; i++)
        expected[i] = run_sequence(arena, sequences[i], i);
    ticks = 0;
    set_ticking(true);
    for (int i = 0; ticks < TICKS; i = (i + 1) % SEQUENCES)
        CHECK(run_sequence(arena, sequences[i], i) == expected[i]);
    printf("%lx\n", digest_of(expected, sizeof expected));
}

/* Signals land inside whatever an instruction has been rewritten to. */
static void under_timer(void)
{
    handle(SIGALRM, on_tick, 0);
    generate(places[0]);
    CHECK(mprotect(places[0], CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    repeat_under_timer(places[0]);
    generate(places[1]);
    move_to_file(places[1]);
    repeat_under_timer(places[1]);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(in_memory), SCENARIO(in_file), SCENARIO(under_timer)};
    if (argc > 2)
        first_seed = strtoull(argv[2], NULL, 0);
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

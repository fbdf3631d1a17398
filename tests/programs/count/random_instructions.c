/* Picks a mnemonic, and then tries random operands until Zydis can encode them. */
#include "random_code.h"

#include "../program.h"

enum {
    STATUS_FLAGS = FREE_FLAGS & ~DIRECTION_FLAG,
    ATTEMPTS = 10000
};

/* A shape has a letter for each operand:
 *   r a general register   m the same, or memory   n the same, of a size of its own   a memory
 *   v a vector register    w the same, or memory   x an xmm register                  k a mask register
 *   i a byte               I a byte or more        c cl */
typedef struct {
    VectorLevel level;
    const char *shape;
    const char *mnemonics;
} Family;

#define ARITHMETIC "add adc sub sbb and or xor cmp mov"
#define SHIFTS "shl shr sar rol ror rcl rcr"

static const Family families[] = {
    {VECTORS_SSE, "rm", ARITHMETIC " imul popcnt bsf bsr"},
    {VECTORS_SSE, "mr", ARITHMETIC " test xchg xadd cmpxchg"},
    {VECTORS_SSE, "mI", ARITHMETIC " test"},
    {VECTORS_SSE, "m", "inc dec neg not mul imul"},
    {VECTORS_SSE, "m", "seto setb setz setbe sets setp setl setnle"},
    {VECTORS_SSE, "rm", "cmovno cmovnb cmovnz cmovnbe cmovns cmovnp cmovnl cmovle"},
    {VECTORS_SSE, "mi", SHIFTS " bt bts btr btc"},
    {VECTORS_SSE, "mc", SHIFTS},
    {VECTORS_SSE, "rn", "movzx movsx movsxd crc32"},
    {VECTORS_SSE, "ra", "lea"},
    {VECTORS_SSE, "rmI", "imul"},
    {VECTORS_SSE, "", "lahf sahf cmc stc clc cbw cwde cdqe cdq cqo"},
    {VECTORS_SSE, "xw", "paddd psubq pxor pmullw pshufb movdqu movaps punpcklbw ptest"},
    {VECTORS_SSE, "wx", "movdqa movups"},
    {VECTORS_SSE, "xm", "movd movq cvtsi2sd"},
    {VECTORS_SSE, "mxi", "pextrd pextrq"},
    {VECTORS_AVX, "rrm", "andn pdep pext mulx"},
    {VECTORS_AVX, "rmr", "shlx sarx bzhi bextr"},
    {VECTORS_AVX, "vvw", "vpaddb vpsubd vpxor vpmulld vpunpckhwd"},
    {VECTORS_AVX, "wv", "vmovdqu"},
    {VECTORS_AVX, "xxmi", "vpinsrd vpinsrq"},
    {VECTORS_AVX, "rv", "vpmovmskb"},
    {VECTORS_AVX512, "vkvw", "vpaddq vpxord vpmullq vprolvd"},
    {VECTORS_AVX512, "vkvwi", "vpternlogq valignd"},
    {VECTORS_AVX512, "wkv", "vmovdqu8 vmovdqu64"},
    {VECTORS_AVX512, "vkr", "vpbroadcastd vpbroadcastq"},
    {VECTORS_AVX512, "km", "kmovd kmovq"},
};

ZydisEncoderOperand operand_register(ZydisRegister name)
{
    return (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name};
}

ZydisEncoderOperand operand_immediate(int64_t value)
{
    return (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value};
}

ZydisEncoderOperand operand_relative(const void *address, int bytes)
{
    return (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_MEMORY,
                                 .mem = {ZYDIS_REGISTER_RIP, .displacement = (intptr_t)address, .size = bytes}};
}

/* r10 and r11 come up far more often than the rest. */
ZydisRegister generator_pick_register(Generator *generator)
{
    unsigned number = generator_below(generator, 24);
    return ZYDIS_REGISTER_RAX + (number >= 16 || number == STACK_POINTER ? 10 + number % 2 : number);
}

static bool try_to_emit(Generator *generator, ZydisEncoderRequest request)
{
    ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (ZYAN_FAILED(
            ZydisEncoderEncodeInstructionAbsolute(&request, generator->next, &length, (uintptr_t)generator->next)))
        return false;
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, generator->next, length, &decoded)))
        return false;

    const ZydisAccessedFlags *flags = decoded.cpu_flags;
    if (flags->tested & generator->undefined_flags)
        return false;
    if ((flags->modified & STATUS_FLAGS) == STATUS_FLAGS)
        generator->undefined_flags = 0;
    generator->undefined_flags |= flags->undefined;
    generator->next += length;
    return true;
}

void generator_emit(Generator *generator, ZydisMnemonic mnemonic, const ZydisEncoderOperand *operands)
{
    ZydisEncoderRequest request = {ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = mnemonic};
    for (; operands->type != ZYDIS_OPERAND_TYPE_UNUSED; operands++)
        request.operands[request.operand_count++] = *operands;
    CHECK(try_to_emit(generator, request));
}

static ZydisEncoderOperand pick_general(Generator *generator, int bytes)
{
    unsigned number = generator_pick_register(generator) - ZYDIS_REGISTER_RAX;
    if (bytes > 1)
        return operand_register((bytes == 2   ? ZYDIS_REGISTER_AX
                                 : bytes == 4 ? ZYDIS_REGISTER_EAX
                                              : ZYDIS_REGISTER_RAX) +
                                number);
    if (generator_below(generator, 3) == 0)
        return operand_register(ZYDIS_REGISTER_AH + number % 4);
    return operand_register(number < 4 ? ZYDIS_REGISTER_AL + number : ZYDIS_REGISTER_SPL + number - 4);
}

static ZydisEncoderOperand pick_vector(Generator *generator, int bytes)
{
    ZydisRegister first = bytes == 16 ? ZYDIS_REGISTER_XMM0 : bytes == 32 ? ZYDIS_REGISTER_YMM0 : ZYDIS_REGISTER_ZMM0;
    return operand_register(first + generator_below(generator, generator->level == VECTORS_AVX512 ? 32 : 16));
}

/* Emits whatever its registers need, without touching the flags. Every address is a multiple of 16. */
static ZydisEncoderOperand pick_memory(Generator *generator, int bytes, ZydisEncoderRequest *request)
{
    int offset = 16 * (int)generator_below(generator, 32);
    ZydisEncoderOperand operand = operand_relative(generator->data->operands + offset, bytes);
    unsigned way = generator_below(generator, 8);
    if (way < 3 || (way == 3 && generator->in_callee))
        return operand;
    if (way == 3) {
        operand.mem.base = ZYDIS_REGISTER_RSP;
        operand.mem.displacement = offset % 64 - RED_ZONE_BYTES;
        return operand;
    }
    ZydisRegister base = generator_pick_register(generator), index = generator_pick_register(generator);
    operand.mem.base = base;
    operand.mem.displacement = offset - 256;
    if (way == 4) {
        request->prefixes |= ZYDIS_ATTRIB_HAS_SEGMENT_GS;
        EMIT(generator, MOV, operand_register(base), operand_immediate(256));
    } else {
        EMIT(generator, LEA, operand_register(base), operand_relative(generator->data->operands + 256, 8));
    }
    if (index != base && generator_below(generator, 2)) {
        EMIT(generator, MOV, operand_register(index), operand_immediate(16 * generator_below(generator, 4)));
        operand.mem.index = index;
        operand.mem.scale = 1 << generator_below(generator, 4);
    }
    return operand;
}

static ZydisEncoderOperand pick_operand(Generator *generator, char letter, int size_class, ZydisEncoderRequest *request)
{
    int bytes = 1 << (letter == 'n' ? generator_below(generator, 4) : size_class % 4);
    int vector_bytes = 16 << size_class / 4;
    if (letter == 'a' || (strchr("mnw", letter) && generator_below(generator, 2))) {
        return pick_memory(generator, letter == 'w' ? vector_bytes : bytes, request);
    }
    switch (letter) {
    case 'v':
    case 'w':
        return pick_vector(generator, vector_bytes);
    case 'x':
        return pick_vector(generator, 16);
    case 'k':
        return operand_register(ZYDIS_REGISTER_K1 + generator_below(generator, 7));
    case 'c':
        return operand_register(ZYDIS_REGISTER_CL);
    case 'i':
        return operand_immediate(generator_below(generator, 66));
    case 'I':
        return operand_immediate((int64_t)noise_next(&generator->seed) >> 8 * generator_below(generator, 8));
    default:
        return pick_general(generator, bytes);
    }
}

static ZydisMnemonic mnemonic_named(const char *name)
{
    ZydisMnemonic mnemonic = 0;
    while (strcmp(ZydisMnemonicGetString(mnemonic), name) != 0)
        CHECK(++mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE);
    return mnemonic;
}

static ZydisMnemonic pick_mnemonic(Generator *generator, const Family *family)
{
    static ZydisMnemonic lists[COUNT_OF(families)][16];
    static unsigned counts[COUNT_OF(families)];
    size_t list = family - families;
    if (counts[list] == 0) {
        char name[16];
        int length = 0;
        for (const char *rest = family->mnemonics; sscanf(rest, "%15s%n", name, &length) == 1; rest += length)
            lists[list][counts[list]++] = mnemonic_named(name);
    }
    return lists[list][generator_below(generator, counts[list])];
}

static void define_all_flags(Generator *generator)
{
    if (generator->undefined_flags)
        EMIT(generator, CMP, pick_general(generator, 8), pick_general(generator, 8));
}

static void emit_random_instruction(Generator *generator)
{
    const Family *family;
    do
        family = &families[generator_below(generator, COUNT_OF(families))];
    while (family->level > generator->level);
    ZydisMnemonic mnemonic = pick_mnemonic(generator, family);

    for (int attempt = 0;; attempt++) {
        CHECK(attempt < ATTEMPTS);
        if (attempt == 20)
            define_all_flags(generator);
        uint8_t *start = generator->next;
        ZydisEncoderRequest request = {ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = mnemonic};
        if (family->level != VECTORS_AVX512)
            request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_LEGACY | ZYDIS_ENCODABLE_ENCODING_VEX;
        int size_class = (int)generator_below(generator, 4 * (family->level + 1));
        for (const char *letter = family->shape; *letter; letter++)
            request.operands[request.operand_count++] = pick_operand(generator, *letter, size_class, &request);
        if (try_to_emit(generator, request))
            return;
        generator->next = start;
    }
}

void generator_emit_straight_line(Generator *generator)
{
    for (unsigned left = generator_below(generator, 6); left > 0; left--)
        emit_random_instruction(generator);
    define_all_flags(generator);
}

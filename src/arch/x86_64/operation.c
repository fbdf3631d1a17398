#include "arch/x86_64/operation.h"

#include "arch/x86_64/mnemonics.h"
#include "arch/x86_64/register_numbers.h"

enum {
    WORD_BYTES = 8,
    VECTOR_ARGUMENTS = 8,
    FIRST_DWARF_VECTOR = 17,
    FIRST_DWARF_HIGH_VECTOR = 67,
    FIRST_DWARF_FLOAT = 33,
    NO_DWARF_NUMBER = 1000,
    ALL_ONES_TABLE = 0xff,
};

static Location location_of(ZydisRegister name)
{
    if (gpr_of(name) != GPR_NONE)
        return gpr_of(name);
    if (vector_of(name) != NO_VECTOR)
        return (Location)(LOCATION_FIRST_VECTOR + vector_of(name));
    if (name >= ZYDIS_REGISTER_K0 && name <= ZYDIS_REGISTER_K7)
        return (Location)(LOCATION_FIRST_MASK + name - ZYDIS_REGISTER_K0);
    if (name >= ZYDIS_REGISTER_ST0 && name <= ZYDIS_REGISTER_ST7)
        return (Location)(LOCATION_FLOAT_STACK + name - ZYDIS_REGISTER_ST0);
    return name >= ZYDIS_REGISTER_MM0 && name <= ZYDIS_REGISTER_MM7
               ? (Location)(LOCATION_FLOAT_STACK + name - ZYDIS_REGISTER_MM0)
               : LOCATION_NONE;
}

LocationSet location_set(Location location)
{
    if (location >= LOCATION_COUNT || location == LOCATION_STACK_POINTER)
        return 0;
    return LOCATION_BIT(location < LOCATION_FLOAT_STACK ? location : LOCATION_FLOAT_STACK);
}

static void add_input(Operation *operation, Location location)
{
    size_t count = 0;
    while (count < MOST_INPUTS && operation->inputs[count] != LOCATION_NONE)
        count++;
    if (count < MOST_INPUTS)
        operation->inputs[count] = location;
    else
        operation->other_inputs |= location_set(location);
}

static void add_output(Operation *operation, Location location)
{
    if (operation->output == LOCATION_NONE)
        operation->output = location;
    else
        operation->other_outputs |= location_set(location);
}

static void note_register(Operation *operation, const ZydisDecodedOperand *operand, bool is_first, Meaning meaning)
{
    Location location = location_of(operand->reg.value);
    bool may_stay =
        operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE && operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    bool is_read =
        (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || may_stay) && !(is_first && meaning.ignores_old_output);
    bool is_implied_stack =
        location == LOCATION_STACK_POINTER && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (location == LOCATION_NONE || is_implied_stack)
        return;
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK) {
        operation->other_inputs |= location == LOCATION_FIRST_MASK ? 0 : location_set(location);
        operation->other_outputs |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? location_set(location) : 0;
        return;
    }
    if (is_read)
        add_input(operation, location);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        add_output(operation, location);
}

static void note_memory(Operation *operation, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool is_pc_relative = memory->base == ZYDIS_REGISTER_RIP;
    operation->address = (Address){
        location_of(memory->base), location_of(memory->index), memory->scale, segment_prefix(memory->segment) != 0,
        memory->disp.value + (int64_t)(is_pc_relative ? operation->addr + operation->length : 0)};
    operation->bytes = (uint8_t)(operand->size / 8);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
        operation->loads = true;
        add_input(operation, LOCATION_MEMORY);
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        operation->stores = true;
        add_output(operation, LOCATION_MEMORY);
    }
}

static void note_elements(Operation *operation, const ZydisDecodedOperand *operand)
{
    operation->is_float |=
        operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 && operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80;
    bool is_arithmetic =
        operation->kind >= OPERATION_ADD && (operation->kind < OPERATION_AND || operation->kind > OPERATION_XOR);
    bool is_vector = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && vector_of(operand->reg.value) != NO_VECTOR;
    if (is_arithmetic && is_vector && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && operand->element_count > 0)
        operation->lanes = (uint8_t)operand->element_count;
}

static void note_operands(Operation *operation, const Decoded *decoded, Meaning meaning)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    bool is_transfer = operation->flow != FLOW_NEXT;
    for (size_t i = 0; i < info->operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        /* A scalar instruction's VEX form takes the rest of its result from this. */
        bool is_filling = meaning.ignores_old_output && operand->encoding == ZYDIS_OPERAND_ENCODING_NDSNDD &&
                          operand->actions == ZYDIS_OPERAND_ACTION_READ;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_filling)
            note_register(operation, operand, i == 0, meaning);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                 !(is_transfer && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN))
            note_memory(operation, operand);
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand->imm.is_relative) {
            operation->constant = operand->imm.value.s;
            if (operation->kind != OPERATION_MASK && operation->kind != OPERATION_SHUFFLE)
                add_input(operation, LOCATION_CONSTANT);
        }
        note_elements(operation, operand);
    }
}

static void note_flags(Operation *operation, const ZydisDecodedInstruction *info)
{
    const ZydisAccessedFlagsMask of_results =
        ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
    const ZydisAccessedFlags *flags = info->cpu_flags;
    if (flags && flags->tested & of_results && info->meta.category != ZYDIS_CATEGORY_STRINGOP &&
        info->meta.category != ZYDIS_CATEGORY_SYSCALL)
        add_input(operation, LOCATION_FLAGS);
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & of_results)
        add_output(operation, LOCATION_FLAGS);
}

static void set_inputs(Operation *operation, OperationKind kind, Location first, Location second, Location third)
{
    operation->kind = kind;
    for (size_t i = 0; i < MOST_INPUTS; i++)
        operation->inputs[i] = LOCATION_NONE;
    add_input(operation, first);
    add_input(operation, second);
    add_input(operation, third);
}

static void describe_address_sum(Operation *operation)
{
    Address address = operation->address;
    operation->address = (Address){LOCATION_NONE, LOCATION_NONE, 0, false, 0};
    operation->constant = address.offset;
    operation->name += address.scale * (ZYDIS_MNEMONIC_MAX_VALUE + 1);
    if (address.scale > 1)
        set_inputs(operation, OPERATION_MULTIPLY_ADD, address.base == LOCATION_NONE ? LOCATION_CONSTANT : address.base,
                   address.index, LOCATION_CONSTANT);
    else
        set_inputs(operation,
                   address.base == address.index && address.base == LOCATION_NONE ? OPERATION_COPY : OPERATION_ADD,
                   address.base, address.index, LOCATION_CONSTANT);
}

/* The predicates of the packed comparisons repeat in eights. */
static Relation relation_of_predicate(int64_t predicate)
{
    static const Relation relations[] = {RELATION_EQUAL,   RELATION_LESS,    RELATION_LESS,    RELATION_NONE,
                                         RELATION_UNEQUAL, RELATION_GREATER, RELATION_GREATER, RELATION_NONE};
    return relations[predicate & 7];
}

static void describe_special(Operation *operation, const ZydisDecodedInstruction *info)
{
    Location *inputs = operation->inputs;
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
        describe_address_sum(operation);
        break;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        operation->constant = 1;
        add_input(operation, LOCATION_CONSTANT);
        break;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        operation->stack_change = info->mnemonic == ZYDIS_MNEMONIC_POP ? WORD_BYTES : -WORD_BYTES;
        break;
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
        operation->narrows = !operation->loads;
        break;
    case ZYDIS_MNEMONIC_FXCH:
        operation->swaps = true;
        break;
    case ZYDIS_MNEMONIC_XCHG:
        if (inputs[0] == inputs[1])
            set_inputs(operation, OPERATION_COPY, inputs[0], LOCATION_NONE, LOCATION_NONE);
        break;
    case ZYDIS_MNEMONIC_VPTERNLOGD:
    case ZYDIS_MNEMONIC_VPTERNLOGQ:
        if ((uint8_t)operation->constant == ALL_ONES_TABLE)
            set_inputs(operation, OPERATION_COPY, LOCATION_CONSTANT, LOCATION_NONE, LOCATION_NONE);
        break;
    case ZYDIS_MNEMONIC_SYSCALL:
        operation->calls_kernel = true;
        operation->other_inputs |=
            (LOCATIONS_OF_ARGUMENTS & UINT16_MAX & ~LOCATION_BIT(GPR_RCX)) | LOCATION_BIT(GPR_RAX);
        operation->other_outputs |= LOCATION_BIT(GPR_RAX);
        break;
    default:
        break;
    }
}

static void simplify(Operation *operation, const ZydisDecodedInstruction *info, Meaning meaning)
{
    const Location *in = operation->inputs;
    /* Under a mask, the output's old value comes first. Where it is an operand too, once will do. */
    bool merges = info->avx.mask.mode == ZYDIS_MASK_MODE_MERGING && in[0] == operation->output;
    if (merges && operation->kind == OPERATION_COPY)
        set_inputs(operation, OPERATION_SELECT, in[0], in[1], (Location)__builtin_ctzll(operation->other_inputs));
    else if (merges && operation->kind != OPERATION_MULTIPLY_ADD && (in[1] == in[0] || in[2] == in[0]))
        set_inputs(operation, operation->kind, in[1], in[2], LOCATION_NONE);
    if (operation->kind == OPERATION_SELECT && info->avx.mask.mode == ZYDIS_MASK_MODE_MERGING)
        operation->other_inputs = 0;
    if (meaning.cancels_itself && in[0] == in[1] && in[0] < LOCATION_COUNT) {
        operation->constant = operation->relation == RELATION_EQUAL ? -1 : 0;
        set_inputs(operation, in[2] == LOCATION_FLAGS ? OPERATION_OTHER : OPERATION_COPY,
                   in[2] == LOCATION_FLAGS ? LOCATION_FLAGS : LOCATION_CONSTANT, LOCATION_NONE, LOCATION_NONE);
    } else if (meaning.addend) {
        set_inputs(operation, OPERATION_MULTIPLY_ADD, in[meaning.addend], in[0], in[3 - meaning.addend]);
    } else if (operation->kind == OPERATION_COPY && in[1] != LOCATION_NONE &&
               info->meta.category != ZYDIS_CATEGORY_STRINGOP) {
        set_inputs(operation, OPERATION_COPY, in[1], LOCATION_NONE, LOCATION_NONE);
    } else if (operation->kind == OPERATION_MASK && !operation->relation) {
        operation->relation = relation_of_predicate(operation->constant);
    }
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
        operation->kind = OPERATION_OTHER;
}

static void note_stack(Operation *operation)
{
    bool is_sum = operation->kind == OPERATION_ADD || operation->kind == OPERATION_SUBTRACT;
    bool is_from_stack = operation->inputs[0] == LOCATION_STACK_POINTER;
    operation->makes_frame =
        operation->kind == OPERATION_COPY && is_from_stack && operation->output == LOCATION_FRAME_POINTER;
    if (operation->output == LOCATION_STACK_POINTER && is_from_stack && is_sum &&
        operation->inputs[1] == LOCATION_CONSTANT)
        operation->stack_change =
            (int32_t)(operation->kind == OPERATION_ADD ? operation->constant : -operation->constant);
}

bool operation_decode(const uint8_t *bytes, size_t available, uint64_t addr, Operation *operation)
{
    Decoded decoded;
    if (!decode_fully(bytes, available, &decoded))
        return false;
    const ZydisDecodedInstruction *info = &decoded.info;
    Instruction instruction;
    instruction_describe(&decoded, bytes, addr, &instruction);
    Meaning meaning = mnemonic_meaning(info->mnemonic);
    *operation = (Operation){addr,
                             instruction.target,
                             instruction.length,
                             instruction.flow,
                             meaning.kind,
                             meaning.relation,
                             (uint16_t)info->mnemonic,
                             LOCATION_NONE,
                             {LOCATION_NONE, LOCATION_NONE, LOCATION_NONE},
                             .address = {LOCATION_NONE, LOCATION_NONE, 0, false, 0},
                             .lanes = 1,
                             .float_pushes = meaning.float_pushes};
    if (instruction.is_filler || info->meta.category == ZYDIS_CATEGORY_PREFETCH)
        return true;
    note_operands(operation, &decoded, meaning);
    if (info->meta.exception_class == ZYDIS_EXCEPTION_CLASS_AVX3 ||
        info->meta.exception_class == ZYDIS_EXCEPTION_CLASS_E3)
        operation->lanes = 1; /* the scalar ones, whose first source is a whole vector */
    note_flags(operation, info);
    describe_special(operation, info);
    simplify(operation, info, meaning);
    note_stack(operation);
    return true;
}

LocationSet operation_reads(const Operation *operation)
{
    LocationSet set =
        operation->other_inputs | location_set(operation->address.base) | location_set(operation->address.index);
    for (size_t i = 0; i < MOST_INPUTS; i++)
        set |= location_set(operation->inputs[i]);
    return set;
}

LocationSet operation_writes(const Operation *operation)
{
    return operation->other_outputs | location_set(operation->output);
}

/* What the operations leave in a register, if that is a constant; otherwise UINT64_MAX. */
static uint64_t constant_left_in(const Operation *operations, size_t count, LocationSet location)
{
    for (const Operation *operation = operations + count; operation-- > operations;)
        if (operation_writes(operation) & location)
            return operation->kind == OPERATION_COPY && operation->inputs[0] == LOCATION_CONSTANT
                       ? (uint64_t)operation->constant
                       : UINT64_MAX;
    return UINT64_MAX;
}

LocationSet operations_variadic_arguments(const Operation *operations, size_t count, FormatReader *count_arguments,
                                          const void *data)
{
    static const Gpr order[] = {GPR_RDI, GPR_RSI, GPR_RDX, GPR_RCX, GPR_R8, GPR_R9};
    uint64_t vectors = constant_left_in(operations, count, LOCATIONS_OF_VARIADIC_COUNT);
    if (vectors > VECTOR_ARGUMENTS)
        return 0;
    LocationSet written = 0;
    for (size_t i = 0; i < count; i++)
        written |= operation_writes(&operations[i]);
    uint64_t end = 1;
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        uint64_t taken = count_arguments(constant_left_in(operations, count, LOCATION_BIT(order[i])), data);
        uint64_t own_end = i + 1 + (taken > vectors ? taken - vectors : 0);
        end = written & LOCATION_BIT(order[i]) && own_end > end ? own_end : end;
    }
    LocationSet arguments = (LOCATION_BIT(vectors) - 1) << LOCATION_FIRST_VECTOR;
    for (size_t i = 0; i < sizeof order / sizeof *order && i < end; i++)
        arguments |= LOCATION_BIT(order[i]);
    return arguments;
}

const char *location_name(Location location)
{
    if (location >= LOCATION_FLAGS)
        return location == LOCATION_FLAGS ? "flags" : "st";
    ZydisRegister name = location >= LOCATION_FIRST_MASK     ? ZYDIS_REGISTER_K0 + location - LOCATION_FIRST_MASK
                         : location >= LOCATION_FIRST_VECTOR ? ZYDIS_REGISTER_XMM0 + location - LOCATION_FIRST_VECTOR
                                                             : ZYDIS_REGISTER_RAX + location;
    return ZydisRegisterGetString(name);
}

/* System V ABI for AMD64, figure 3.36. */
unsigned location_dwarf_number(Location location)
{
    static const uint8_t low_gprs[] = {0, 2, 1, 3, 7, 6, 4, 5};
    unsigned vector = location - (unsigned)LOCATION_FIRST_VECTOR;
    if (location < LOCATION_FIRST_VECTOR)
        return location < sizeof low_gprs ? low_gprs[location] : location;
    if (location < LOCATION_FIRST_MASK)
        return vector < 16 ? FIRST_DWARF_VECTOR + vector : FIRST_DWARF_HIGH_VECTOR + vector - 16;
    return location >= LOCATION_FLOAT_STACK ? FIRST_DWARF_FLOAT + location - (unsigned)LOCATION_FLOAT_STACK
                                            : NO_DWARF_NUMBER;
}

#include "arch/instruction_kind.h"

#include "arch/x86_64/decoder.h"

/* Zydis sorts the rest by the extension that brought them, which says little about a program. */
static const char *const categories[ZYDIS_CATEGORY_MAX_VALUE + 1] = {
    [ZYDIS_CATEGORY_DATAXFER] = "move",
    [ZYDIS_CATEGORY_CMOV] = "move",
    [ZYDIS_CATEGORY_CONVERT] = "move",
    [ZYDIS_CATEGORY_SETCC] = "move",
    [ZYDIS_CATEGORY_BINARY] = "arithmetic",
    [ZYDIS_CATEGORY_ADOX_ADCX] = "arithmetic",
    [ZYDIS_CATEGORY_LOGICAL] = "logic",
    [ZYDIS_CATEGORY_SHIFT] = "logic",
    [ZYDIS_CATEGORY_ROTATE] = "logic",
    [ZYDIS_CATEGORY_BITBYTE] = "logic",
    [ZYDIS_CATEGORY_BMI1] = "logic",
    [ZYDIS_CATEGORY_BMI2] = "logic",
    [ZYDIS_CATEGORY_LZCNT] = "logic",
    [ZYDIS_CATEGORY_COND_BR] = "branch",
    [ZYDIS_CATEGORY_UNCOND_BR] = "jump",
    [ZYDIS_CATEGORY_CALL] = "call",
    [ZYDIS_CATEGORY_RET] = "return",
    [ZYDIS_CATEGORY_PUSH] = "stack",
    [ZYDIS_CATEGORY_POP] = "stack",
    [ZYDIS_CATEGORY_STRINGOP] = "string",
    [ZYDIS_CATEGORY_SEMAPHORE] = "atomic",
    [ZYDIS_CATEGORY_SYSCALL] = "system call",
    [ZYDIS_CATEGORY_NOP] = "no-op",
    [ZYDIS_CATEGORY_WIDENOP] = "no-op",
    [ZYDIS_CATEGORY_CET] = "no-op",
    [ZYDIS_CATEGORY_X87_ALU] = "floating point",
    [ZYDIS_CATEGORY_FCMOV] = "floating point",
};

static bool is_vector_register(const ZydisDecodedOperand *operand)
{
    ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? ZydisRegisterGetClass(operand->reg.value)
                                                                            : ZYDIS_REGCLASS_INVALID;
    return class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM || class == ZYDIS_REGCLASS_ZMM ||
           class == ZYDIS_REGCLASS_MMX || class == ZYDIS_REGCLASS_MASK;
}

/* NULL unless it uses the vector registers. Scalar floating point does, with one element in its last source. */
static const char *vector_category(const Decoded *decoded)
{
    bool uses_vectors = false;
    bool is_scalar = false;
    for (unsigned i = 0; i < decoded->info.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        uses_vectors |= is_vector_register(operand);
        is_scalar |= operand->element_count == 1 && (operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32 ||
                                                     operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64);
    }
    if (!uses_vectors)
        return NULL;
    return is_scalar && decoded->info.meta.category != ZYDIS_CATEGORY_BROADCAST ? "floating point" : "vector";
}

static const char *category_of(const Decoded *decoded)
{
    if (decoded->info.attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return "atomic";
    switch (decoded->info.mnemonic) {
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return "compare";
    case ZYDIS_MNEMONIC_LEA:
        return "arithmetic";
    case ZYDIS_MNEMONIC_LEAVE:
        return "stack";
    case ZYDIS_MNEMONIC_POPCNT:
        return "logic";
    default:
        return vector_category(decoded) ?: categories[decoded->info.meta.category] ?: "other";
    }
}

bool instruction_classify(const uint8_t *bytes, size_t available, InstructionKind *kind)
{
    Decoded decoded;
    if (!decode_fully(bytes, available, &decoded))
        return false;
    ZydisInstructionCategory category = decoded.info.meta.category;
    *kind =
        (InstructionKind){ZydisMnemonicGetString(decoded.info.mnemonic), category_of(&decoded),
                          .is_indirect = (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR) &&
                                         decoded.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE,
                          .length = decoded.info.length};
    for (unsigned i = 0; i < decoded.info.operand_count && category != ZYDIS_CATEGORY_WIDENOP; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN) {
            kind->has_fixed_operand |= operand->mem.base == ZYDIS_REGISTER_RIP;
            kind->reads_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
            kind->writes_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        }
    }
    return true;
}

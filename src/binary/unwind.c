#include "binary/unwind.h"

#include "binary/rules.h"

#include <dwarf.h>

static void forget_register(Registers *registers, int number)
{
    registers->known &= ~REGISTER_BIT(number);
}

/* An epilogue's rules still name the slots that it has popped. Those are below the stack pointer, where a copy of the
 * stack doesn't reach, and the register already has the caller's value. */
static inline void restore_register(Registers *registers, int number, uint64_t slot_addr, uint64_t sp,
                                    StackReader *stack)
{
    uint64_t value;
    if (stack->read_word(stack, slot_addr, &value))
        registers_set(registers, number, value);
    else if (slot_addr >= sp)
        forget_register(registers, number);
}

static uint64_t stack_pointer_or_zero(const Registers *registers)
{
    return registers_know(registers, REGISTER_SP) ? registers->value[REGISTER_SP] : 0;
}

/* Where a frame record doesn't end its frame, a step by one finds the caller's record but not its stack pointer. */
static bool find_cfa_by_record(const Rule *rule, const Registers *registers, uint64_t *cfa)
{
    unsigned fp_bit = 1U << (REGISTER_FP - RULE_FIRST_SAVED);
    if (FRAME_RECORD_ENDS_FRAME || !(rule->saved_registers & fp_bit) || !registers_know(registers, REGISTER_FP))
        return false;
    int16_t fp_offset = rule->saved_offsets[__builtin_popcount(rule->saved_registers & (fp_bit - 1))];
    *cfa = registers->value[REGISTER_FP] - (uint64_t)fp_offset;
    return rule->return_offset == fp_offset + (int)sizeof(uint64_t);
}

static inline UnwindStep step_plain(const Rule *rule, bool is_linked, Registers *registers, StackReader *stack)
{
    uint64_t cfa = registers->value[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    if (!registers_know(registers, rule->cfa_register) && !find_cfa_by_record(rule, registers, &cfa))
        return UNWIND_FAILED;
    uint64_t return_addr = registers->value[REGISTER_RETURN];
    if (is_linked ? !registers_know(registers, REGISTER_RETURN)
                  : !stack->read_word(stack, cfa + (uint64_t)rule->return_offset, &return_addr))
        return UNWIND_FAILED;
    uint64_t sp = stack_pointer_or_zero(registers);
    registers->known &= REGISTERS_CALLEE_SAVED;
    const int16_t *offset = rule->saved_offsets;
    for (unsigned left = rule->saved_registers; left; left &= left - 1)
        restore_register(registers, RULE_FIRST_SAVED + __builtin_ctz(left), cfa + (uint64_t)*offset++, sp, stack);
    registers_set(registers, REGISTER_SP, cfa);
    registers_set(registers, REGISTER_PC, cpu_code_addr(return_addr));
    return UNWIND_CALLER;
}

static UnwindStep step_signal(const Rule *rule, Registers *registers, StackReader *stack)
{
    Registers interrupted = {.known = REGISTERS_ALL};
    uint64_t saved_addr = registers->value[REGISTER_SP] + (uint64_t)rule->cfa_offset;
    if (!registers_know(registers, REGISTER_SP))
        return UNWIND_FAILED;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack->read_word(stack, saved_addr + i * sizeof(uint64_t), &interrupted.value[i]))
            return UNWIND_FAILED;
    *registers = interrupted;
    return UNWIND_INTERRUPTED;
}

/* In a realigned frame GCC finds slots from the frame pointer, and still says so after the epilogue has popped it. The
 * slots then seem to lie outside the frame. */
static bool is_stale_slot(Expression rule, uint64_t slot_addr, const ExpressionInputs *inputs)
{
    return rule.count == 2 && rule.ops[1].atom == DW_OP_breg0 + REGISTER_FP &&
           !range_holds((Range){stack_pointer_or_zero(inputs->registers), inputs->cfa}, slot_addr);
}

static void apply_register_rule(Expression rule, int number, const ExpressionInputs *inputs, Registers *caller)
{
    uint64_t result;
    if (!expression_evaluate(rule, inputs, &result))
        forget_register(caller, number);
    else if (expression_gives_value(rule))
        registers_set(caller, number, result);
    else if (!is_stale_slot(rule, result, inputs))
        restore_register(caller, number, result, stack_pointer_or_zero(inputs->registers), inputs->stack);
}

G_GNUC_NO_INLINE static UnwindStep step_general(Dwarf_Frame *frame, Registers *registers, StackReader *stack)
{
    ExpressionInputs inputs = {.registers = registers, .stack = stack};
    if (!expression_evaluate(frame_cfa_rule(frame), &inputs, &inputs.cfa))
        return UNWIND_FAILED;
    bool is_signal_frame;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);

    Registers caller = *registers;
    caller.known &= is_signal_frame ? 0 : REGISTERS_CALLEE_SAVED | (HAS_LINK_REGISTER ? REGISTER_BIT(column) : 0);
    registers_set(&caller, REGISTER_SP, inputs.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        ExpressionRoom room;
        Expression rule = frame_register_rule(frame, number, &room);
        if (rule.count > 0)
            apply_register_rule(rule, number, &inputs, &caller);
    }
    if (!registers_know(&caller, column) || !registers_know(&caller, REGISTER_SP))
        return UNWIND_FAILED;
    forget_register(&caller, column);
    registers_set(&caller, REGISTER_PC, cpu_code_addr(caller.value[column]));
    *registers = caller;
    return is_signal_frame ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

UnwindStep unwind_step(Module *module, uint64_t addr, Registers *registers, StackReader *stack)
{
    const Rule *rule = module_rule_at(module, addr);
    if (rule->kind == RULE_PLAIN)
        return step_plain(rule, false, registers, stack);
    if (HAS_LINK_REGISTER && rule->kind == RULE_LINKED)
        return step_plain(rule, true, registers, stack);
    if (rule->kind == RULE_SIGNAL)
        return step_signal(rule, registers, stack);
    if (rule->kind == RULE_GENERAL)
        return step_general(rule->frame, registers, stack);
    return rule->kind == RULE_ROOT ? UNWIND_ROOT : UNWIND_NO_RULES;
}

bool unwind_has_frame_at(Module *module, uint64_t addr)
{
    const Rule *rule = module_rule_at(module, addr);
    if (rule->kind != RULE_PLAIN && rule->kind != RULE_GENERAL)
        return false;
    return rule->cfa_register != REGISTER_SP || rule->cfa_offset > CALL_PUSHED_BYTES;
}

bool unwind_returns_by_link(Module *module, uint64_t addr)
{
    return module_rule_at(module, addr)->kind == RULE_LINKED;
}

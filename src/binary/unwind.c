#include "binary/unwind.h"

#include "binary/rules.h"

#include <dwarf.h>

static bool is_known(const Registers *registers, int number)
{
    return registers->known >> number & 1;
}

static void set_register(Registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

static void forget_register(Registers *registers, int number)
{
    registers->known &= ~(1U << number);
}

/* An epilogue's rules still name the slots that it has popped. Those are below the stack pointer, where a copy of the
 * stack doesn't reach, and the register already has the caller's value. */
static inline void restore_register(Registers *registers, int number, uint64_t slot_addr, uint64_t sp,
                                    StackReader *stack)
{
    uint64_t value;
    if (stack->read_word(stack, slot_addr, &value))
        set_register(registers, number, value);
    else if (slot_addr >= sp)
        forget_register(registers, number);
}

static uint64_t stack_pointer_or_zero(const Registers *registers)
{
    return is_known(registers, REGISTER_SP) ? registers->value[REGISTER_SP] : 0;
}

static UnwindStep step_plain(const Rule *rule, Registers *registers, StackReader *stack)
{
    if (!is_known(registers, rule->cfa_register))
        return UNWIND_FAILED;
    uint64_t cfa = registers->value[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    uint64_t return_addr;
    if (!stack->read_word(stack, cfa + (uint64_t)rule->return_offset, &return_addr))
        return UNWIND_FAILED;
    uint64_t sp = stack_pointer_or_zero(registers);
    registers->known &= REGISTERS_CALLEE_SAVED;
    const int16_t *offset = rule->saved_offsets;
    for (unsigned left = rule->saved_registers; left; left &= left - 1)
        restore_register(registers, __builtin_ctz(left), cfa + (uint64_t)*offset++, sp, stack);
    set_register(registers, REGISTER_SP, cfa);
    set_register(registers, REGISTER_PC, return_addr);
    return UNWIND_CALLER;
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
        set_register(caller, number, result);
    else if (!is_stale_slot(rule, result, inputs))
        restore_register(caller, number, result, stack_pointer_or_zero(inputs->registers), inputs->stack);
}

G_GNUC_NO_INLINE static UnwindStep step_general(Dwarf_Frame *frame, Registers *registers, StackReader *stack)
{
    ExpressionInputs inputs = {.registers = registers, .stack = stack};
    if (!expression_evaluate(frame_cfa_rule(frame), &inputs, &inputs.cfa))
        return UNWIND_FAILED;
    bool is_signal_frame;
    dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);

    Registers caller = *registers;
    caller.known &= is_signal_frame ? 0 : REGISTERS_CALLEE_SAVED;
    set_register(&caller, REGISTER_SP, inputs.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        ExpressionRoom room;
        Expression rule = frame_register_rule(frame, number, &room);
        if (rule.count > 0)
            apply_register_rule(rule, number, &inputs, &caller);
    }
    if (!is_known(&caller, REGISTER_PC) || !is_known(&caller, REGISTER_SP))
        return UNWIND_FAILED;
    *registers = caller;
    return is_signal_frame ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

UnwindStep unwind_step(Module *module, uint64_t addr, Registers *registers, StackReader *stack)
{
    const Rule *rule = module_rule_at(module, addr);
    if (rule->kind == RULE_PLAIN)
        return step_plain(rule, registers, stack);
    if (rule->kind == RULE_GENERAL)
        return step_general(rule->frame, registers, stack);
    return rule->kind == RULE_ROOT ? UNWIND_ROOT : UNWIND_NO_RULES;
}

bool unwind_has_frame_at(Module *module, uint64_t addr)
{
    const Rule *rule = module_rule_at(module, addr);
    if (rule->kind != RULE_PLAIN && rule->kind != RULE_GENERAL)
        return false;
    return rule->cfa_register != REGISTER_SP || rule->cfa_offset > (int32_t)sizeof(uint64_t);
}

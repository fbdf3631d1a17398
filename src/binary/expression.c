#include "binary/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 32,
    MAX_STEPS = 256, /* branches can make a loop */
    BRANCH_OP_BYTES = 3,
};

/* Like a Reader, it yields zeros once it has failed. */
typedef struct {
    const ExpressionInputs *inputs;
    uint64_t values[MAX_DEPTH];
    size_t depth;
    bool failed;
} Machine;

static void push(Machine *machine, uint64_t value)
{
    if (machine->depth < MAX_DEPTH)
        machine->values[machine->depth++] = value;
    else
        machine->failed = true;
}

static uint64_t peek(Machine *machine, uint64_t below_top)
{
    if (below_top < machine->depth)
        return machine->values[machine->depth - 1 - below_top];
    machine->failed = true;
    return 0;
}

static uint64_t pop(Machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(Machine *machine, uint64_t number, uint64_t offset)
{
    const Registers *registers = machine->inputs->registers;
    if (number < REGISTER_COUNT && (registers->known >> number & 1))
        push(machine, registers->value[number] + offset);
    else
        machine->failed = true;
}

static void dereference(Machine *machine, uint64_t size)
{
    StackReader *stack = machine->inputs->stack;
    uint64_t runtime_addr = pop(machine);
    uint64_t word;
    if (machine->failed || !stack->read_word(stack, runtime_addr, &word))
        machine->failed = true;
    else
        push(machine, size < sizeof word ? word & ~(UINT64_MAX << size * 8) : word);
}

/* Moves the top value down, below the next `count` - 1. */
static void rotate(Machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);
    peek(machine, count - 1);
    if (machine->failed)
        return;
    uint64_t *lowest = &machine->values[machine->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(Machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
    switch (atom) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        machine->failed = true;
        return 0;
    }
}

static bool push_operand(Machine *machine, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->atom - DW_OP_lit0);
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->number);
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, op->atom - DW_OP_breg0, op->number);
        return true;
    case DW_OP_bregx:
        push_register(machine, op->number, op->number2);
        return true;
    case DW_OP_regx:
        push_register(machine, op->number, 0);
        return true;
    case DW_OP_call_frame_cfa:
        push(machine, machine->inputs->cfa);
        return true;
    default:
        return false;
    }
}

static void operate(Machine *machine, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(machine, peek(machine, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(machine, op->atom == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(machine, op->atom == DW_OP_deref ? sizeof(uint64_t) : op->number);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    default: {
        uint64_t second = pop(machine);
        uint64_t first = pop(machine);
        push(machine, combine(machine, op->atom, first, second));
    }
    }
}

/* The index of the operation that a branch goes to; the count for the end. */
static size_t branch_target(Expression expression, const Dwarf_Op *branch)
{
    uint64_t offset = branch->offset + BRANCH_OP_BYTES + (uint64_t)(int16_t)branch->number;
    size_t index = 0;
    while (index < expression.count && expression.ops[index].offset != offset)
        index++;
    return index;
}

bool expression_evaluate(Expression expression, const ExpressionInputs *inputs, uint64_t *result)
{
    Machine machine = {.inputs = inputs};
    size_t next = 0;
    for (int steps = 0; steps < MAX_STEPS && next < expression.count && !machine.failed; steps++) {
        const Dwarf_Op *op = &expression.ops[next++];
        if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            if (op->atom == DW_OP_skip || pop(&machine) != 0)
                next = branch_target(expression, op);
        } else if (!push_operand(&machine, op)) {
            operate(&machine, op);
        }
    }
    *result = pop(&machine);
    return next == expression.count && !machine.failed;
}

bool expression_gives_value(Expression expression)
{
    uint8_t last = expression.ops[expression.count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx;
}

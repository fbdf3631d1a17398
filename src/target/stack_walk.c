#include "target/stack_walk.h"

#include "base/kernel.h"
#include "target/frame_guess.h"
#include "target/link_guess.h"

#include <sys/uio.h>

/* The loader's and musl's first instructions have no unwind rules, and lie this close after the module's entry. */
enum {
    ENTRY_CODE_BYTES = 96
};

Stack stack_new(void)
{
    return (Stack){.frames = g_array_new(FALSE, FALSE, sizeof(Frame))};
}

void stack_clear(Stack *stack)
{
    g_array_unref(stack->frames);
}

static bool stack_copy_read_word(StackReader *reader, uint64_t addr, uint64_t *word)
{
    const StackCopy *copy = (const StackCopy *)reader;
    if (!range_holds(copy->addrs, addr) || copy->addrs.end - addr < sizeof *word)
        return false;
    memcpy(word, copy->bytes + (addr - copy->addrs.start), sizeof *word);
    return true;
}

StackCopy stack_copy_of(uint64_t start_addr, const void *bytes, size_t size)
{
    return (StackCopy){{stack_copy_read_word}, {start_addr, start_addr + size}, bytes};
}

StackCopy stack_copy_take(pid_t tid, uint64_t start_addr, void *bytes, size_t capacity)
{
    struct iovec to = {bytes, capacity};
    struct iovec from = {(void *)start_addr, capacity};
    ssize_t size = process_vm_readv(tid, &to, 1, &from, 1, 0);
    return stack_copy_of(start_addr, bytes, (size_t)MAX(size, 0));
}

static bool live_stack_read_word(StackReader *reader, uint64_t addr, uint64_t *word)
{
    LiveStack *live = (LiveStack *)reader;
    if (stack_copy_read_word(&live->copy.reader, addr, word))
        return true;
    /* A frame's saved registers lie just below its return address, which is read first. */
    uint64_t start_addr = addr - MIN(addr % KERNEL_PAGE_BYTES, REGISTER_COUNT * sizeof *word);
    live->copy = stack_copy_take(live->tid, start_addr, live->bytes, sizeof live->bytes);
    return stack_copy_read_word(&live->copy.reader, addr, word);
}

StackReader *live_stack_start(LiveStack *live, pid_t tid)
{
    live->reader.read_word = live_stack_read_word;
    live->copy = stack_copy_of(0, NULL, 0);
    live->tid = tid;
    return &live->reader;
}

/* Makes the registers the program's own if they are in a detour. False where nothing says what those are. */
static bool leave_detour(Stack *stack, const Detours *detours, Registers *registers)
{
    const CodeMark *mark = detours ? detours_find(detours, registers->value[REGISTER_PC]) : NULL;
    if (!mark)
        return true;
    stack->is_in_overhead |= mark->is_overhead && stack->frames->len == 0;
    registers->value[REGISTER_PC] = mark->origin_addr;
    registers->value[REGISTER_SP] += (uint64_t)mark->stack_bytes;
    return mark->origin_addr != 0;
}

static UnwindStep step_by_rules(const Frame *frame, Registers *registers, StackReader *memory)
{
    if (!frame->module)
        return UNWIND_NO_RULES;
    UnwindStep step = unwind_step(frame->module, frame->addr - frame->is_return, registers, memory);
    uint64_t entry = module_entry_addr(frame->module);
    return step == UNWIND_NO_RULES && entry && frame->addr - entry < ENTRY_CODE_BYTES ? UNWIND_ROOT : step;
}

static UnwindStep step_up(Stack *stack, const AddressSpace *space, const Frame *frame, Registers *registers,
                          StackReader *memory, bool *by_frame_pointer)
{
    bool came_by_frame_pointer = *by_frame_pointer;
    *by_frame_pointer = false;
    if (frame->is_return && guess_is_go_root(frame))
        return UNWIND_ROOT;
    UnwindStep step = step_by_rules(frame, registers, memory);
    if (step != UNWIND_FAILED && step != UNWIND_NO_RULES)
        return step;
    stack->has_guesses = true;
    if (HAS_LINK_REGISTER && step == UNWIND_FAILED && guess_link(space, frame, registers, memory))
        return step_by_rules(frame, registers, memory);
    if (step == UNWIND_FAILED)
        return guess_step_with_rules(space, frame, registers, memory);
    if (guess_step_by_code(space, frame, registers, memory) == UNWIND_CALLER)
        return UNWIND_CALLER;
    *by_frame_pointer = true;
    step = guess_step_by_frame_pointer(space, registers, memory, came_by_frame_pointer);
    return step == UNWIND_FAILED && guess_is_root(frame) ? UNWIND_ROOT : step;
}

void stack_walk(Stack *stack, const AddressSpace *space, const Detours *detours, Registers registers,
                StackReader *memory)
{
    *stack = (Stack){.frames = g_array_set_size(stack->frames, 0)};
    bool by_frame_pointer = false;
    UnwindStep step = UNWIND_INTERRUPTED;
    while ((step == UNWIND_CALLER || step == UNWIND_INTERRUPTED) && stack->frames->len < STACK_MAX_FRAMES) {
        Frame frame = {.runtime_pc = registers.value[REGISTER_PC], .is_return = step == UNWIND_CALLER};
        bool is_placed = frame.is_return || leave_detour(stack, detours, &registers);
        uint64_t pc = registers.value[REGISTER_PC];
        const Mapping *mapping = address_space_find(space, pc - frame.is_return);
        stack->met_unmapped_code |= is_placed && !mapping;
        if (frame.is_return && !mapping)
            break;
        frame.module = mapping ? mapping->module : NULL;
        frame.addr = pc - (frame.module ? mapping->bias : 0);
        frame.sp = registers.value[REGISTER_SP];
        g_array_append_val(stack->frames, frame);
        if (!is_placed)
            break;

        uint64_t sp = stack->root_sp = registers.value[REGISTER_SP];
        step = step_up(stack, space, &frame, &registers, memory, &by_frame_pointer);
        if (step == UNWIND_CALLER && registers.value[REGISTER_PC] == 0)
            step = UNWIND_ROOT;
        else if (step == UNWIND_CALLER && registers.value[REGISTER_SP] == sp && registers.value[REGISTER_PC] == pc)
            step = UNWIND_FAILED;
    }
    stack->is_whole = step == UNWIND_ROOT;
}

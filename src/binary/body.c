#include "binary/body.h"

#include "base/scoped.h"
#include "binary/unwind.h"

enum {
    MAX_PADDING_BYTES = 64,
    MAX_FUNCTION_BYTES = 4 << 20,
    MAX_TABLE_ENTRIES = 1 << 16
};

typedef struct {
    Body *body;
    Module *module;
    Range territory[FUNCTION_MAX_PARTS]; /* each part with its padding */
    GArray *pending;                     /* steps that are reached and not yet followed */
    GArray *labels;                      /* addresses inside that its instructions take */
    bool has_indirect_jump;
    bool is_irregular;
} Analysis;

void body_free(Body *body)
{
    g_array_unref(body->steps);
    g_free(body);
}

static int compare_addr_with_step(const void *addr, const void *step)
{
    const Instruction *instruction = &((const Step *)step)->instruction;
    uint64_t wanted = *(const uint64_t *)addr;
    return wanted < instruction->addr ? -1 : wanted >= instruction_end(instruction);
}

static int step_around(const Body *body, uint64_t addr)
{
    const Step *step = bsearch(&addr, body->steps->data, body->steps->len, sizeof(Step), compare_addr_with_step);
    return step ? (int)(step - body_step(body, 0)) : NO_STEP;
}

int body_step_at(const Body *body, uint64_t addr)
{
    int index = step_around(body, addr);
    return index != NO_STEP && body_step(body, index)->instruction.addr == addr ? index : NO_STEP;
}

/* Bytes that are no instruction become steps that stop everything. */
static Step decode_step(Module *module, uint64_t addr, uint64_t limit)
{
    Step step = {.first_source = NO_STEP, .next_source = NO_STEP};
    size_t available;
    const uint8_t *bytes = module_bytes(module, addr, &available);
    if (!bytes || !instruction_decode(bytes, MIN(available, limit - addr), addr, &step.instruction))
        step.instruction = (Instruction){.addr = addr, .length = 1, .flow = FLOW_TRAP};
    return step;
}

/* Decodes a part and the filler after it, and returns both. */
static Range decode_part(Analysis *analysis, Range part)
{
    uint64_t addr = part.start;
    while (addr < part.end) {
        Step step = decode_step(analysis->module, addr, part.end);
        g_array_append_val(analysis->body->steps, step);
        addr = instruction_end(&step.instruction);
    }
    while (part.end && addr < part.end + MAX_PADDING_BYTES) {
        Step step = decode_step(analysis->module, addr, UINT64_MAX);
        uint64_t end = instruction_end(&step.instruction);
        if (!step.instruction.is_filler || module_function_at(analysis->module, addr) ||
            module_function_at(analysis->module, end - 1))
            break;
        g_array_append_val(analysis->body->steps, step);
        addr = end;
    }
    return (Range){part.start, addr};
}

static void reach(Analysis *analysis, int index)
{
    if (index != NO_STEP && !body_step(analysis->body, index)->is_reached) {
        body_step(analysis->body, index)->is_reached = true;
        g_array_append_val(analysis->pending, index);
    }
}

/* Something may arrive at the address, or read it. An instruction with such an address inside it can't move at all. */
static void pin(Analysis *analysis, uint64_t addr)
{
    int index = step_around(analysis->body, addr);
    if (index == NO_STEP)
        return;
    Step *step = body_step(analysis->body, index);
    step->is_pinned = true;
    step->instruction.is_movable &= step->instruction.addr == addr;
}

static void arrive(Analysis *analysis, uint64_t addr)
{
    pin(analysis, addr);
    reach(analysis, body_step_at(analysis->body, addr));
}

static void link_jump(Analysis *analysis, int source)
{
    Body *body = analysis->body;
    const Instruction *jump = &body_step(body, source)->instruction;
    int target = jump->target == function_entry(body->function) ? body->entry : body_step_at(body, jump->target);
    if (target == NO_STEP) {
        pin(analysis, jump->target);
        return;
    }
    body_step(body, source)->next_source = body_step(body, target)->first_source;
    body_step(body, target)->first_source = source;
    body->has_loop |= target <= source;
}

static void note_label(Analysis *analysis, uint64_t addr)
{
    if (addr == function_entry(analysis->body->function) || step_around(analysis->body, addr) == NO_STEP)
        return;
    pin(analysis, addr);
    g_array_append_val(analysis->labels, addr);
}

static void note_own_references(Analysis *analysis)
{
    Body *body = analysis->body;
    for (int i = 0; i < body_length(body); i++) {
        const Instruction *instruction = &body_step(body, i)->instruction;
        if (instruction_is_direct_jump(instruction))
            link_jump(analysis, i);
        if (instruction->flow == FLOW_CALL && instruction->target != function_entry(body->function))
            arrive(analysis, instruction->target);
        if (instruction_is_call(instruction))
            pin(analysis, instruction_end(instruction));
        note_label(analysis, instruction->pc_operand);
        if (module_is_fixed(analysis->module))
            note_label(analysis, instruction->constant);
        body->has_call |= instruction_is_call(instruction);
        analysis->has_indirect_jump |= instruction->flow == FLOW_JUMP_INDIRECT && !instruction->pc_operand;
    }
}

/* Takes the data as a table of 32-bit offsets from `base`, for as long as they land on the function's instructions.
 * Reading past the real end only pins more. Returns whether any did. */
static bool follow_table(Analysis *analysis, uint64_t table_addr, uint64_t base)
{
    size_t available;
    const uint8_t *table = module_bytes(analysis->module, table_addr, &available);
    size_t count = 0;
    for (; table && count < MIN(available / sizeof(int32_t), MAX_TABLE_ENTRIES); count++) {
        int32_t offset;
        memcpy(&offset, table + count * sizeof offset, sizeof offset);
        uint64_t target = base + (uint64_t)(int64_t)offset;
        /* The cases of a switch that can't happen point just past the code. */
        const Range *parts = analysis->body->function->parts;
        if (target == parts[0].end || target == parts[1].end)
            continue;
        if (body_step_at(analysis->body, target) == NO_STEP)
            break;
        arrive(analysis, target);
    }
    return count > 0;
}

/* Compilers make tables of offsets from the table itself, or from a label; and tables of addresses, which are pointers
 * like any other. In a threaded interpreter, every handler refers to the same one. */
static void follow_tables(Analysis *analysis)
{
    Body *body = analysis->body;
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < body_length(body); i++) {
        uint64_t table = body_step(body, i)->instruction.pc_operand;
        if (!table || !g_hash_table_add(followed, GSIZE_TO_POINTER(table)))
            continue;
        body->has_switch |= follow_table(analysis, table, table);
        if (!module_function_at(analysis->module, table))
            EACH_ITEM (uint64_t, label, analysis->labels)
                body->has_switch |= follow_table(analysis, table, *label);
    }
}

static void note_foreign_references(Analysis *analysis, References *references)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Reference));
    for (size_t i = 0; i < FUNCTION_MAX_PARTS; i++)
        if (analysis->territory[i].end)
            references_into(references, analysis->body->function, analysis->territory[i], found);
    EACH_ITEM (Reference, reference, found) {
        int index = body_step_at(analysis->body, reference->target);
        bool is_case = reference->kind == REFERENCE_POINTER && analysis->has_indirect_jump && index != NO_STEP;
        analysis->body->has_switch |= is_case;
        analysis->is_irregular |= reference->kind == REFERENCE_BRANCH && index == NO_STEP;
        if (is_case || reference->kind == REFERENCE_BRANCH)
            arrive(analysis, reference->target);
        else if (reference->kind == REFERENCE_OTHER || index != NO_STEP)
            pin(analysis, reference->target);
    }
}

static bool is_followed_by(const Body *body, int index)
{
    return index + 1 < body_length(body) &&
           body_step(body, index + 1)->instruction.addr == instruction_end(&body_step(body, index)->instruction);
}

static void follow_flow(Analysis *analysis)
{
    Body *body = analysis->body;
    while (analysis->pending->len > 0) {
        int index = g_array_index(analysis->pending, int, analysis->pending->len - 1);
        g_array_set_size(analysis->pending, analysis->pending->len - 1);
        const Instruction *instruction = &body_step(body, index)->instruction;
        analysis->is_irregular |= !instruction->bytes;
        if (instruction_falls_through(instruction) && is_followed_by(body, index))
            reach(analysis, index + 1);
        if (instruction_is_direct_jump(instruction) && step_around(body, instruction->target) != NO_STEP) {
            analysis->is_irregular |= body_step_at(body, instruction->target) == NO_STEP;
            reach(analysis, body_step_at(body, instruction->target));
        }
    }
}

/* Filler after something that is referred to, or that isn't code, may be data that happens to look like it. */
static void mark_padding(Body *body)
{
    for (int i = 1; i < body_length(body); i++) {
        Step *step = body_step(body, i);
        const Step *previous = body_step(body, i - 1);
        step->is_padding = step->instruction.is_filler && !step->is_reached && !step->is_pinned &&
                           step->first_source == NO_STEP && is_followed_by(body, i - 1) &&
                           (previous->is_reached || previous->is_padding);
    }
}

static void mark_exits(Analysis *analysis)
{
    Body *body = analysis->body;
    EACH_ITEM (Step, step, body->steps) {
        const Instruction *instruction = &step->instruction;
        bool jumps_out =
            instruction_is_direct_jump(instruction) && !function_holds(body->function, instruction->target);
        bool may_leave = jumps_out || instruction->flow == FLOW_JUMP_INDIRECT;
        bool has_frame = may_leave && unwind_has_frame_at(analysis->module, instruction->addr);
        step->is_exit = step->is_reached && (instruction->flow == FLOW_RETURN || (may_leave && !has_frame));
        /* With a frame it is no tail call, so it is a switch, whether or not we found its table. */
        body->has_unknown_targets |= instruction->flow == FLOW_JUMP_INDIRECT && has_frame && !body->has_switch;
    }
}

/* Code that nothing leads to, or an address that is taken without a table to go with it, means a missed target. */
static void check_all_targets_found(Analysis *analysis)
{
    Body *body = analysis->body;
    if (!analysis->has_indirect_jump)
        return;
    body->has_unknown_targets |= analysis->labels->len > 0 && !body->has_switch;
    EACH_ITEM (Step, step, body->steps)
        body->has_unknown_targets |=
            !step->is_reached && !step->instruction.is_filler && step->instruction.flow != FLOW_TRAP;
    if (!body->has_unknown_targets)
        return;
    int prologue_end = body->entry;
    while (prologue_end < body_length(body) && body_step(body, prologue_end)->instruction.grows_stack)
        prologue_end++;
    for (int i = prologue_end; i < body_length(body); i++) {
        body_step(body, i)->is_pinned = true;
        body_step(body, i)->is_padding &= !function_holds(body->function, body_step(body, i)->instruction.addr);
    }
}

static void decode_function(Analysis *analysis)
{
    Body *body = analysis->body;
    const Range *parts = body->function->parts;
    size_t first = parts[1].end && parts[1].start < parts[0].start;
    analysis->territory[first] = decode_part(analysis, parts[first]);
    analysis->territory[!first] = decode_part(analysis, parts[!first]);
    body->entry = body_step_at(body, function_entry(body->function));
    reach(analysis, body->entry);
    if (body_step(body, body->entry)->instruction.is_landing && is_followed_by(body, body->entry))
        body->entry++;
}

Body *body_analyse(const Function *function, References *references, GError **error)
{
    uint64_t size = range_size(function->parts[0]);
    if (size == 0 || size + range_size(function->parts[1]) > MAX_FUNCTION_BYTES) {
        fail(error, SONDE_ERROR_DECLINED, "it is empty, or larger than 4 MB");
        return NULL;
    }
    g_autoptr(Body) body = g_new(Body, 1);
    *body = (Body){.function = function, .steps = g_array_new(FALSE, FALSE, sizeof(Step))};
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) landing_pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Analysis analysis = {.body = body, .module = function->module, .pending = pending, .labels = labels};

    decode_function(&analysis);
    note_own_references(&analysis);
    note_foreign_references(&analysis, references);
    if (analysis.has_indirect_jump)
        follow_tables(&analysis);
    analysis.is_irregular |= !function_landing_pads(function, landing_pads);
    EACH_ITEM (uint64_t, pad, landing_pads)
        arrive(&analysis, *pad);
    follow_flow(&analysis);
    if (analysis.is_irregular) {
        fail(error, SONDE_ERROR_DECLINED, "its code can't be followed: it mixes in data, or jumps into instructions");
        return NULL;
    }
    mark_padding(body);
    mark_exits(&analysis);
    check_all_targets_found(&analysis);
    return g_steal_pointer(&body);
}

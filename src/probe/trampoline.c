#include "probe/trampoline.h"

#include "arch/x86_64/relocate.h"
#include "base/scoped.h"

enum {
    WINDOW_ALIGNMENT = 16
};

/* A branch that leaves the windows. It is taken to a stub after them, which may end the timing on the way. */
typedef struct {
    Label label;
    const Step *step;
} Departure;

typedef struct {
    const Plan *plan;
    const Body *body;
    ProbeJob job;
    const ProbeRuntime *runtime;
    uint64_t bias;
    Emitter *code;
    GHashTable *copies; /* each moved step, to its Label */
    GArray *rare_paths;
    GArray *departures;
    Trampoline *trampoline;
} Builder;

static bool find_copy(const Builder *builder, int step, Label *label)
{
    void *value;
    bool found = g_hash_table_lookup_extended(builder->copies, GINT_TO_POINTER(step), NULL, &value);
    *label = found ? GPOINTER_TO_UINT(value) : 0;
    return found;
}

/* The function's own jumps go straight to moved code. That passes by the count at the entry, as a loop should. */
static bool find_copy_of_target(const Builder *builder, const Instruction *jump, Label *label)
{
    const Body *body = builder->body;
    int step = jump->target == function_entry(body->function) ? body->entry : body_step_at(body, jump->target);
    return step != NO_STEP && find_copy(builder, step, label);
}

static void set_origin(const Builder *builder, const Instruction *instruction, bool is_overhead)
{
    emitter_set_origin(builder->code, instruction->addr + builder->bias, is_overhead);
}

static void keep_rare_path(const Builder *builder, RarePath path, const Instruction *instruction)
{
    path.origin_addr = instruction->addr + builder->bias;
    g_array_append_val(builder->rare_paths, path);
}

static void emit_entry(const Builder *builder, const Instruction *first)
{
    Emitter *code = builder->code;
    uint32_t index = builder->job.index;
    if (builder->job.gate)
        emit_wait_at_gate(code, builder->runtime, builder->job.gate);
    if (builder->plan->times)
        keep_rare_path(builder, emit_count_and_start_timing(code, builder->runtime, index), first);
    else if (builder->job.counts)
        keep_rare_path(builder, emit_count_call(code, builder->runtime, index), first);
}

static void emit_exit(const Builder *builder, const Step *step)
{
    if (!builder->plan->times || !step->is_exit)
        return;
    const Body *body = builder->body;
    const Instruction *instruction = &step->instruction;
    set_origin(builder, instruction, true);
    Label stays = emitter_new_label(builder->code);
    if (instruction->flow == FLOW_JUMP_INDIRECT && body->has_switch) {
        /* A jump to the very entry is a new call. */
        Range inside[] = {{body->function->parts[0].start + 1, body->function->parts[0].end}, body->function->parts[1]};
        emit_branch_if_jump_stays(builder->code, instruction, builder->bias, inside, inside[1].end ? 2 : 1, stays);
    }
    keep_rare_path(builder, emit_end_timing(builder->code, builder->runtime, builder->job.index), instruction);
    emitter_bind(builder->code, stays);
    set_origin(builder, instruction, false);
}

static void emit_step(const Builder *builder, const Step *step)
{
    Emitter *code = builder->code;
    const Instruction *instruction = &step->instruction;
    Label target;
    bool stays = instruction_is_direct_jump(instruction) && find_copy_of_target(builder, instruction, &target);
    if (instruction->flow == FLOW_BRANCH) {
        if (!stays) {
            target = emitter_new_label(code);
            g_array_append_vals(builder->departures, &(Departure){target, step}, 1);
        }
        emit_relocated_branch(code, instruction, target);
        return;
    }
    emit_exit(builder, step);
    if (stays)
        emit_jump(code, target);
    else if (instruction->flow == FLOW_JUMP)
        emit_jump_to(code, instruction->target + builder->bias);
    else
        emit_relocated(code, instruction, builder->bias);
}

static Range runtime_room(const Builder *builder, const Window *window)
{
    Range room = window_room(builder->body, window);
    return (Range){room.start + builder->bias, room.end + builder->bias};
}

/* An entry window that ends in a call is entered by a call from the same place. The CPU then expects the very return
 * address that the trampoline pushes, so neither its predictor nor a shadow stack sees anything amiss. */
static bool is_entered_by_call(const Builder *builder, const Window *window)
{
    Range room = runtime_room(builder, window);
    return window->first == builder->body->entry && !window->pad_addr &&
           instruction_is_call(&body_step(builder->body, window->last)->instruction) &&
           range_size(room) <= PATCH_MAX_BYTES && !patch_crosses_page(room) && !window_hosts_pad(builder->plan, window);
}

static void add_move(GArray *moves, Range from, uint64_t to)
{
    g_array_append_vals(moves, &(Move){from, to}, 1);
}

static bool add_patch(const Builder *builder, Emitter *patch_code, uint64_t addr)
{
    g_autoptr(GBytes) bytes = emitter_finish(patch_code);
    size_t available = 0;
    const uint8_t *original = module_bytes(builder->body->function->module, addr - builder->bias, &available);
    if (!bytes || available < g_bytes_get_size(bytes))
        return false;
    Patch patch = {.addrs = {addr, addr + g_bytes_get_size(bytes)}};
    memcpy(patch.patched, g_bytes_get_data(bytes, NULL), range_size(patch.addrs));
    memcpy(patch.original, original, range_size(patch.addrs));
    g_array_append_val(builder->trampoline->patches, patch);
    return true;
}

static bool add_patches(const Builder *builder, const Window *window, uint64_t destination)
{
    Range room = runtime_room(builder, window);
    g_autoptr(Emitter) patch = emitter_new(room.start);
    if (is_entered_by_call(builder, window)) {
        emit_nops(patch, range_size(room) - NEAR_JUMP_BYTES);
        add_move(builder->trampoline->moves_out, (Range){room.start + 1, emitter_addr(patch) + 1}, room.start);
        emit_call_to(patch, destination);
    } else if (window->pad_addr) {
        uint64_t pad_addr = window->pad_addr + builder->bias;
        g_autoptr(Emitter) pad = emitter_new(pad_addr);
        emit_jump_to(pad, destination);
        if (!add_patch(builder, pad, pad_addr))
            return false;
        add_move(builder->trampoline->moves_out, (Range){pad_addr, pad_addr + 1}, destination);
        emit_short_jump_to(patch, pad_addr);
    } else {
        emit_jump_to(patch, destination);
    }
    return add_patch(builder, patch, room.start);
}

static bool emit_window(const Builder *builder, const Window *window)
{
    Emitter *code = builder->code;
    const Instruction *first = &body_step(builder->body, window->first)->instruction;
    emit_align(code, WINDOW_ALIGNMENT);
    uint64_t start_addr = emitter_addr(code);
    set_origin(builder, first, true);
    if (is_entered_by_call(builder, window))
        emit_drop_return_address(code);
    if (window->first == builder->body->entry)
        emit_entry(builder, first);

    const Instruction *last = first;
    for (int i = window->first; i <= window->last; i++) {
        Label copy;
        if (!find_copy(builder, i, &copy))
            continue;
        last = &body_step(builder->body, i)->instruction;
        emitter_bind(code, copy);
        set_origin(builder, last, false);
        if (i > window->first)
            add_move(builder->trampoline->moves_in, (Range){last->addr + builder->bias, last->addr + builder->bias + 1},
                     emitter_addr(code));
        emit_step(builder, body_step(builder->body, i));
    }
    if (instruction_is_call(last)) {
        builder->trampoline->forges_return |= !is_entered_by_call(builder, window);
    } else if (instruction_falls_through(last)) {
        emitter_set_origin(code, instruction_end(last) + builder->bias, true);
        emit_jump_to(code, instruction_end(last) + builder->bias);
    }
    return add_patches(builder, window, start_addr);
}

static void emit_out_of_line(const Builder *builder)
{
    EACH_ITEM (Departure, departure, builder->departures) {
        emitter_bind(builder->code, departure->label);
        set_origin(builder, &departure->step->instruction, false);
        emit_exit(builder, departure->step);
        emit_jump_to(builder->code, departure->step->instruction.target + builder->bias);
    }
    EACH_ITEM (RarePath, path, builder->rare_paths) {
        emitter_set_origin(builder->code, path->origin_addr, true);
        emit_rare_path(builder->code, builder->runtime, builder->job.index, *path);
    }
}

Trampoline *trampoline_build(const Plan *plan, ProbeJob job, const ProbeRuntime *runtime, uint64_t bias, uint64_t addr)
{
    g_autoptr(Trampoline) trampoline = g_new(Trampoline, 1);
    *trampoline = (Trampoline){
        .patches = g_array_new(FALSE, FALSE, sizeof(Patch)),
        .moves_in = g_array_new(FALSE, FALSE, sizeof(Move)),
        .moves_out = g_array_new(FALSE, FALSE, sizeof(Move)),
    };
    g_autoptr(Emitter) code = emitter_new(addr);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) rare_paths = g_array_new(FALSE, FALSE, sizeof(RarePath));
    g_autoptr(GArray) departures = g_array_new(FALSE, FALSE, sizeof(Departure));
    Builder builder = {plan, plan->body, job, runtime, bias, code, copies, rare_paths, departures, trampoline};

    EACH_ITEM (Window, window, plan->windows)
        for (int i = window->first; i <= window->last; i++)
            if (!body_step(plan->body, i)->is_padding)
                g_hash_table_insert(copies, GINT_TO_POINTER(i), GUINT_TO_POINTER(emitter_new_label(code)));
    EACH_ITEM (Window, window, plan->windows)
        if (!emit_window(&builder, window))
            return NULL;
    emit_out_of_line(&builder);

    trampoline->addrs = (Range){addr, emitter_addr(code)};
    trampoline->marks = g_array_copy((GArray *)emitter_marks(code));
    trampoline->code = emitter_finish(code);
    return trampoline->code ? g_steal_pointer(&trampoline) : NULL;
}

void trampoline_free(Trampoline *trampoline)
{
    g_clear_pointer(&trampoline->code, g_bytes_unref);
    g_clear_pointer(&trampoline->marks, g_array_unref);
    g_array_unref(trampoline->patches);
    g_clear_pointer(&trampoline->moves_in, g_array_unref);
    g_array_unref(trampoline->moves_out);
    g_free(trampoline);
}

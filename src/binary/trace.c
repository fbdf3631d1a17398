/* Control is followed from the entry. An indirect jump waits until nothing else is left, so that the paths to it are
 * known when its table is sought. */
#include "binary/trace.h"

#include "arch/x86_64/backtrack.h"
#include "base/scoped.h"
#include "binary/by_addr.h"
#include "binary/module_private.h"
#include "binary/unwind.h"

enum {
    FROM_ENTRY = 1,
    FROM_NOWHERE,
    SEARCH_STEPS_PER_INSTRUCTION = 64,
};

typedef struct {
    Paths paths;
    Trace trace;
    const Function *function;
    Callees *callees;
    GArray *guarded;    /* GuardedCalls, by address */
    GArray *named;      /* the addresses that a function with an indirect jump names, in order */
    GArray *pending;    /* nodes that are reached and not yet followed */
    GArray *jumps;      /* indirect ones that are reached and not yet looked into */
    GArray *queue;      /* of a search */
    GHashTable *tables; /* their hubs, by address and by whether one entry alone is read */
    int unknown_hub;
    int search;
    int64_t steps_left; /* for all searches together */
    uint8_t wave;
    bool has_frame;
} Tracer;

static int node_around(const Trace *trace, uint64_t addr)
{
    int node = (int)by_addr_count_up_to(trace->instructions, addr) - 1;
    return node >= 0 && addr < instruction_end(trace_instruction(trace, node)) ? node : NO_NODE;
}

static int node_at(const Trace *trace, uint64_t addr)
{
    int node = node_around(trace, addr);
    return node != NO_NODE && trace_instruction(trace, node)->addr == addr ? node : NO_NODE;
}

static int node_of(const Trace *trace, const Instruction *instruction)
{
    return (int)(instruction - trace_instruction(trace, 0));
}

static const Link *link_at(const Trace *trace, int index)
{
    return index == NO_LINK ? NULL : &g_array_index(trace->links, Link, index);
}

static int pop(GArray *stack)
{
    int top = g_array_index(stack, int, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    return top;
}

static void queue_sources(Tracer *tracer, int node)
{
    const Trace *trace = &tracer->trace;
    for (const Link *link = link_at(trace, trace_node(trace, node)->first_in); link;
         link = link_at(trace, link->next_in)) {
        if (trace_node(trace, link->from)->search != tracer->search)
            g_array_append_val(tracer->queue, link->from);
        trace_node(trace, link->from)->search = tracer->search;
    }
}

static const Instruction *nearest_before(Paths *paths, const Instruction *from, InstructionTest *test, const void *data)
{
    Tracer *tracer = (Tracer *)paths;
    const Trace *trace = &tracer->trace;
    tracer->search++;
    g_array_set_size(tracer->queue, 0);
    queue_sources(tracer, node_of(trace, from));
    for (guint next = 0; next < tracer->queue->len && tracer->steps_left-- > 0; next++) {
        int node = g_array_index(tracer->queue, int, next);
        if (node < trace_first_hub(trace) && test(trace_instruction(trace, node), data))
            return trace_instruction(trace, node);
        queue_sources(tracer, node);
    }
    return NULL;
}

static const Instruction *only_before(Paths *paths, const Instruction *from)
{
    const Trace *trace = &((Tracer *)paths)->trace;
    const Link *link = link_at(trace, trace_node(trace, node_of(trace, from))->first_in);
    bool is_only = link && link->next_in == NO_LINK && link->from < trace_first_hub(trace);
    return is_only ? trace_instruction(trace, link->from) : NULL;
}

static void reach(Tracer *tracer, int node)
{
    if (trace_node(&tracer->trace, node)->wave)
        return;
    trace_node(&tracer->trace, node)->wave = tracer->wave;
    if (node < trace_first_hub(&tracer->trace))
        g_array_append_val(tracer->pending, node);
}

static void add_link(Tracer *tracer, int from, int to, bool is_thrown)
{
    if (to == NO_NODE)
        return;
    reach(tracer, to);
    TraceNode *target = trace_node(&tracer->trace, to);
    if (target->wave != tracer->wave)
        return;
    g_array_append_vals(tracer->trace.links, &(Link){from, to, target->first_in, is_thrown}, 1);
    target->first_in = (int)tracer->trace.links->len - 1;
}

static void add_jump(Tracer *tracer, int from, int to)
{
    if (to != NO_NODE)
        trace_node(&tracer->trace, to)->is_jumped_to = true;
    add_link(tracer, from, to, false);
}

static int add_node(Trace *trace)
{
    g_array_append_vals(trace->nodes, &(TraceNode){.first_in = NO_LINK}, 1);
    return (int)trace->nodes->len - 1;
}

/* The next instruction in the same part. */
static int node_after(const Tracer *tracer, int node)
{
    uint64_t end = instruction_end(trace_instruction(&tracer->trace, node));
    return end == tracer->function->parts[0].end || end == tracer->function->parts[1].end ? NO_NODE : node + 1;
}

static int pad_of(const Tracer *tracer, const Instruction *call)
{
    size_t count = by_addr_count_up_to(tracer->guarded, call->addr);
    const GuardedCalls *calls = count ? &g_array_index(tracer->guarded, GuardedCalls, count - 1) : NULL;
    return calls && range_holds(calls->addrs, call->addr) ? node_at(&tracer->trace, calls->pad_addr) : NO_NODE;
}

static bool comes_back(Tracer *tracer, const Instruction *call, int next)
{
    if (next == NO_NODE || trace_node(&tracer->trace, next)->is_pad)
        return false;
    Returning verdict = callees_judge(tracer->callees, call);
    return verdict == RETURNS_IF_ZERO ? !backtrack_passes_nonzero(&tracer->paths, call) : verdict == MAY_RETURN;
}

static void follow_instruction(Tracer *tracer, int node)
{
    const Instruction *instruction = trace_instruction(&tracer->trace, node);
    int next = instruction_falls_through(instruction) ? node_after(tracer, node) : NO_NODE;
    if (instruction_is_call(instruction)) {
        add_link(tracer, node, pad_of(tracer, instruction), true);
        next = comes_back(tracer, instruction, next) ? next : NO_NODE;
        trace_node(&tracer->trace, node)->ends_block = next == NO_NODE;
    }
    if (instruction_is_direct_jump(instruction))
        add_jump(tracer, node, node_around(&tracer->trace, instruction->target));
    if (instruction->flow == FLOW_JUMP_INDIRECT)
        g_array_append_val(tracer->jumps, node);
    add_link(tracer, node, next, false);
}

static GArray *named_addrs(Tracer *tracer)
{
    if (tracer->named)
        return tracer->named;
    tracer->named = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    EACH_ITEM (Instruction, instruction, tracer->trace.instructions) {
        uint64_t addr =
            instruction->pc_operand ?: (module_is_fixed(tracer->function->module) ? instruction->constant : 0);
        if (addr)
            g_array_append_val(tracer->named, addr);
    }
    by_addr_sort(tracer->named);
    return tracer->named;
}

/* Where the index isn't checked, a table ends no later than the next thing that the function names. */
static uint64_t most_entries(Tracer *tracer, const JumpTable *table)
{
    GArray *named = named_addrs(tracer);
    size_t next = by_addr_count_up_to(named, table->addr);
    if (table->most_entries != UINT32_MAX || next == named->len)
        return table->most_entries;
    return (g_array_index(named, uint64_t, next) - table->addr) / table->entry_bytes;
}

static uint64_t read_target(Reader *entries, const JumpTable *table)
{
    unsigned spare_bits = 64 - 8 * table->entry_bytes;
    return table->base +
           (uint64_t)((int64_t)(reader_unsigned(entries, table->entry_bytes) << spare_bits) >> spare_bits);
}

/* NO_NODE if the table leads nowhere in the function. */
static int add_table(Tracer *tracer, const JumpTable *table)
{
    const Range *parts = tracer->function->parts;
    Reader entries = module_reader(tracer->function->module, table->addr);
    int hub = NO_NODE;
    for (uint64_t left = most_entries(tracer, table); left > 0 && reader_has_more(&entries); left--) {
        uint64_t addr = read_target(&entries, table);
        int target = node_at(&tracer->trace, addr);
        /* Cases that can't happen point just past the code, and others may lie in a cold part that we don't know. */
        bool may_go_on = addr == parts[0].end || (addr && addr == parts[1].end) ||
                         (table->most_entries != UINT32_MAX && module_function_at(tracer->function->module, addr));
        if (target == NO_NODE && !may_go_on)
            break;
        if (target == NO_NODE || target == tracer->trace.entry)
            continue;
        hub = hub == NO_NODE ? add_node(&tracer->trace) : hub;
        add_jump(tracer, hub, target);
    }
    return hub;
}

static int hub_of_table(Tracer *tracer, const Instruction *jump)
{
    JumpTable table;
    if (!backtrack_jump_table(&tracer->paths, jump, &table))
        return NO_NODE;
    void *key = GSIZE_TO_POINTER(table.addr * 2 + (table.most_entries == 1));
    if (!g_hash_table_contains(tracer->tables, key))
        g_hash_table_insert(tracer->tables, key, GINT_TO_POINTER(add_table(tracer, &table)));
    return GPOINTER_TO_INT(g_hash_table_lookup(tracer->tables, key));
}

static void follow_indirect_jump(Tracer *tracer, int node)
{
    const Instruction *jump = trace_instruction(&tracer->trace, node);
    int hub = hub_of_table(tracer, jump);
    if (hub == NO_NODE && !jump->pc_operand &&
        (!tracer->has_frame || unwind_has_frame_at(tracer->function->module, jump->addr)))
        hub = tracer->unknown_hub;
    add_jump(tracer, node, hub);
}

static void follow(Tracer *tracer)
{
    while (tracer->pending->len > 0 || tracer->jumps->len > 0) {
        if (tracer->pending->len > 0)
            follow_instruction(tracer, pop(tracer->pending));
        else
            follow_indirect_jump(tracer, pop(tracer->jumps));
    }
}

/* Follows the code that is still not reached, as targets of the hub if there is one. */
static void follow_strays(Tracer *tracer, int hub, bool only_orphans)
{
    const Trace *trace = &tracer->trace;
    bool is_run_into = false;
    for (int node = 0; node < trace_first_hub(trace); node++) {
        const TraceNode *state = trace_node(trace, node);
        bool is_led_to = is_run_into || state->is_jumped_to || state->is_pad;
        bool is_filler = trace_instruction(trace, node)->is_filler;
        if (!state->wave && !is_filler && !(only_orphans && is_led_to)) {
            hub == NO_NODE ? reach(tracer, node) : add_jump(tracer, hub, node);
            follow(tracer);
        }
        state = trace_node(trace, node);
        is_run_into =
            !state->wave && (is_led_to || !is_filler) && instruction_falls_through(trace_instruction(trace, node));
    }
}

/* They are the labels whose addresses the function takes, and all code that nothing else leads to. */
static void follow_unknown_targets(Tracer *tracer)
{
    EACH_ITEM (uint64_t, addr, named_addrs(tracer))
        if (*addr != function_entry(tracer->function))
            add_jump(tracer, tracer->unknown_hub, node_at(&tracer->trace, *addr));
    follow(tracer);
    follow_strays(tracer, tracer->unknown_hub, true);
    follow_strays(tracer, tracer->unknown_hub, false);
}

/* A byte that is no instruction becomes one that stops everything. */
static void decode_part(Trace *trace, const Module *module, Range part)
{
    Reader code = module_reader(module, part.start);
    Instruction instruction;
    for (uint64_t addr = part.start; addr < part.end; addr = instruction_end(&instruction)) {
        if (!code.bytes || !instruction_decode(code.bytes, MIN(code.left, part.end - addr), addr, &instruction))
            instruction = (Instruction){.addr = addr, .length = 1, .flow = FLOW_TRAP};
        reader_take(&code, instruction.length);
        g_array_append_val(trace->instructions, instruction);
    }
}

static Trace decode_function(const Function *function)
{
    const Range *parts = function->parts;
    guint guess = (guint)(range_size(parts[0]) + range_size(parts[1])) / 3;
    Trace trace = {g_array_sized_new(FALSE, FALSE, sizeof(Instruction), guess),
                   g_array_sized_new(FALSE, FALSE, sizeof(TraceNode), guess),
                   .links = g_array_sized_new(FALSE, FALSE, sizeof(Link), guess)};
    size_t first = parts[1].start < parts[0].start;
    decode_part(&trace, function->module, parts[first]);
    decode_part(&trace, function->module, parts[!first]);
    trace.entry = node_at(&trace, function_entry(function));
    return trace;
}

/* Notes what doesn't depend on the way in which an instruction is reached. */
static void add_nodes(Tracer *tracer)
{
    Trace *trace = &tracer->trace;
    EACH_ITEM (Instruction, instruction, trace->instructions) {
        int node = add_node(trace);
        trace_node(trace, node)->ends_block = instruction->flow != FLOW_NEXT || node_after(tracer, node) == NO_NODE;
        tracer->has_frame |= instruction->grows_stack;
    }
    EACH_ITEM (Instruction, instruction, trace->instructions) {
        int target = instruction_is_direct_jump(instruction) ? node_around(trace, instruction->target) : NO_NODE;
        if (target != NO_NODE)
            trace_node(trace, target)->is_jumped_to = true;
    }
    EACH_ITEM (GuardedCalls, calls, tracer->guarded) {
        int pad = node_at(trace, calls->pad_addr);
        if (pad != NO_NODE)
            trace_node(trace, pad)->is_pad = true;
    }
    tracer->unknown_hub = add_node(trace);
}

static void follow_all(Tracer *tracer)
{
    tracer->steps_left = (int64_t)tracer->trace.nodes->len * SEARCH_STEPS_PER_INSTRUCTION;
    tracer->wave = FROM_ENTRY;
    reach(tracer, tracer->trace.entry);
    follow(tracer);
    if (trace_node(&tracer->trace, tracer->unknown_hub)->wave)
        follow_unknown_targets(tracer);
    tracer->wave = FROM_NOWHERE;
    follow_strays(tracer, NO_NODE, true);
    follow_strays(tracer, NO_NODE, false);
}

Trace trace_function(const Function *function, Callees *callees)
{
    g_autoptr(GArray) guarded = g_array_new(FALSE, FALSE, sizeof(GuardedCalls));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) tables = g_hash_table_new(NULL, NULL);
    Tracer tracer = {{nearest_before, only_before},
                     decode_function(function),
                     function,
                     callees,
                     guarded,
                     .pending = pending,
                     .jumps = jumps,
                     .queue = queue,
                     .tables = tables};
    function_guarded_calls(function, guarded);
    if (guarded->len > 1)
        by_addr_sort(guarded);
    add_nodes(&tracer);
    follow_all(&tracer);
    g_clear_pointer(&tracer.named, g_array_unref);
    return tracer.trace;
}

void trace_clear(Trace *trace)
{
    g_array_unref(trace->instructions);
    g_array_unref(trace->nodes);
    g_array_unref(trace->links);
}

#include "flow/runtime/code.h"

#include "flow/runtime/replay.h"
#include "translate/runtime/cache.h"
#include "translate/runtime/request.h"
#include "translate/runtime/tool.h"

typedef struct LoadedModule {
    uint64_t bias;
    uint32_t module;
    const struct LoadedModule *next;
} LoadedModule;

Site *sites;
SiteFacts *site_facts;
static SiteId site_count = 1;
static ToolRoutine *routines;
static HeapRef blocks;
static const LoadedModule *modules;

/* Of the block that is being translated. */
static Accesses accesses[BLOCK_MAX_INSTRUCTIONS];
static unsigned words_to_end[BLOCK_MAX_INSTRUCTIONS];

static const Plan *ask_for_plan(Thread *thread, const Routine *routine)
{
    static const Plan unknown = {.kind = CODE_SYSTEM};
    static const Plan generated = {.kind = CODE_OWN};
    if (routine->function == UNBOUNDED_CODE)
        return routine->module == GENERATED_CODE ? &generated : &unknown;
    Request *request = request_begin(thread, REQUEST_TOOL);
    request->module = routine->module;
    request->function = routine->function;
    return store_ask(request) && request->answer ? store_pointer(request->answer) : &unknown;
}

static ToolRoutine *describe_routine(Thread *thread, const Routine *routine)
{
    const Plan *plan = ask_for_plan(thread, routine);
    ToolRoutine *tool = heap_take(sizeof *tool);
    *tool = (ToolRoutine){plan,
                          plan->kind,
                          plan->is_chosen,
                          heap_take(plan->loop_count * sizeof(ToolLoop)),
                          .spot = {routine->module, routine->function, 0},
                          .next = routines};
    for (size_t i = 0; i < plan->loop_count; i++) {
        const PlannedLoop *planned = &plan_loops(plan)[i];
        ToolLoop *parent = planned->parent < 0 ? NULL : &tool->loops[planned->parent];
        tool->loops[i] = (ToolLoop){parent, .spot = {routine->module, routine->function, planned->head_offset},
                                    .depth = parent ? parent->depth + 1 : 1};
    }
    return routines = tool;
}

static void note_module(const CodePlace *place)
{
    const LoadedModule *known = modules;
    while (known && (known->bias != place->bias || known->module != place->routine->module))
        known = known->next;
    if (known || place->routine->module == GENERATED_CODE)
        return;
    LoadedModule *module = heap_take(sizeof *module);
    *module = (LoadedModule){place->bias, place->routine->module, modules};
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
}

uint32_t code_module_below(uint64_t addr, uint64_t *bias)
{
    const LoadedModule *best = NULL;
    for (const LoadedModule *module = modules; module; module = module->next)
        if (module->bias <= addr && (!best || module->bias > best->bias))
            best = module;
    *bias = best ? best->bias : 0;
    return best ? best->module : 0;
}

/* So that each arrival at a loop's head starts a block. */
uint64_t tool_limit_block(Thread *thread, const CodePlace *place, uint64_t addr)
{
    Routine *routine = place->routine;
    if (!routine->tool) {
        routine->tool = describe_routine(thread, routine);
        note_module(place);
    }
    const Plan *plan = routine->tool->plan;
    size_t next = plan_count_up_to(plan, place->offset);
    return next < plan->block_count ? MIN(place->end_addr, addr + (uint32_t)(plan->blocks[next].offset - place->offset))
                                    : place->end_addr;
}

static void add_site(AccessForm form, const ToolBlock *block, const BlockText *text, size_t step)
{
    if (site_count == 1 << SITE_BITS)
        request_stop(STOP_CACHE_FULL, 0, NULL, 0);
    SiteFacts *facts = &site_facts[site_count++];
    *facts = (SiteFacts){form, (uint8_t)step, .spot = block->routine->spot};
    facts->spot.offset =
        text->place.offset + (int32_t)(text->instructions[step].common.addr - text->instructions[0].common.addr);
}

/* A library's frames and its thread-local state, errno for one, are private already. */
static void decode_accesses(Thread *thread, ToolBlock *block, const BlockText *text)
{
    uint64_t fs_base = guest_decoding_begin(&thread->cpu);
    for (size_t i = 0; i < text->count; i++) {
        accesses_decode(&text->instructions[i], &accesses[i]);
        block->is_pause |= accesses[i].is_pause;
        block->stack_growth += accesses_stack_growth(&text->instructions[i]);
        bool is_private = accesses[i].of[0].form.prefix || accesses[i].of[0].is_on_stack;
        if (block->routine->kind > CODE_SYSTEM || (block->is_system && is_private))
            accesses[i].count = 0;
    }
    guest_decoding_end(&thread->cpu, fs_base);
}

static void lay_out_record(ToolBlock *block, const BlockText *text)
{
    unsigned words = block->has_arguments ? TRACED_ARGUMENTS : 0;
    block->first_site = site_count;
    for (size_t i = 0; i < text->count; i++) {
        words_to_end[i] = words;
        for (const Access *access = accesses[i].of; access < accesses[i].of + accesses[i].count; access++) {
            add_site(access->form, block, text, i);
            words += access->form.words;
        }
    }
    block->site_count = (uint16_t)(site_count - block->first_site);
    block->has_exit_site = text->way != WAY_ONWARD && !block->is_system;
    if (block->has_exit_site)
        add_site((AccessForm){0}, block, text, text->count - 1);
    /* Its result lies in the program's memory. A record that fills the trace is replayed while that is still there. */
    if (block->has_result && block->routine->kind == CODE_POSIX_MEMALIGN)
        words += TRACE_BYTES / sizeof(uint64_t);
    block->words = (uint16_t)(words + block->has_result);
    for (size_t i = 0; i < text->count; i++)
        words_to_end[i] = block->words - words_to_end[i];
}

static void place_in_loop(ToolBlock *block, int32_t offset)
{
    const Plan *plan = block->routine->plan;
    size_t count = plan_count_up_to(plan, offset);
    const PlannedBlock *planned = &plan->blocks[count - (count > 0)];
    if (count == 0 || planned->loop < 0)
        return;
    block->loop = &block->routine->loops[planned->loop];
    block->is_head = planned->is_head && planned->offset == offset;
    block->is_test = planned->is_test;
}

static bool is_call(Way way)
{
    return way == WAY_CALL || way == WAY_INDIRECT_CALL;
}

static StoreRef publish_block(Thread *thread, const BlockText *text)
{
    const Routine *routine = text->place.routine;
    BlockRecord *record = store_take(thread, sizeof *record);
    *record = (BlockRecord){{routine->module, routine->function, text->place.offset},
                            (uint16_t)text->size,
                            (uint8_t)text->count,
                            text->instructions[text->count - 1].common.length,
                            text->way == WAY_INDIRECT_JUMP || text->way == WAY_INDIRECT_CALL,
                            is_call(text->way)};
    return store_ref(record);
}

ToolBlock *tool_describe_block(Thread *thread, const BlockText *text)
{
    sites = sites ?: heap_take_dense_pages(sizeof(Site) << SITE_BITS);
    site_facts = site_facts ?: heap_take_pages(sizeof(SiteFacts) << SITE_BITS);
    ToolRoutine *routine = text->place.routine->tool;
    ToolBlock *block = heap_take(sizeof *block);
    *block = (ToolBlock){
        .routine = routine,
        .count = (uint8_t)text->count,
        .is_call = is_call(text->way),
        .is_system = routine->kind != CODE_OWN,
        .has_arguments = routine->kind > CODE_FREE && text->place.offset == 0,
        .has_result = text->way == WAY_UNPAIRED_RETURN,
        .record = publish_block(thread, text),
        .next = blocks,
    };
    blocks = heap_ref(block);
    place_in_loop(block, text->place.offset);
    decode_accesses(thread, block, text);
    lay_out_record(block, text);
    replay_make_player(block);
    return block;
}

void tool_emit_entry(RawCode *code, const Block *block, UNUSED const BlockText *text)
{
    emit_trace_record(code, heap_ref(block->tool), block->tool->words, heap_ref(cache_add_exit(block, WAY_TOOL)));
}

void tool_emit_before(Copier *copier, const Block *block, const BlockText *text, unsigned step)
{
    if (step == 0 && block->tool->has_arguments)
        emit_trace_arguments(copier, block->tool->words);
    unsigned to_end = words_to_end[step];
    for (const Access *access = accesses[step].of; access < accesses[step].of + accesses[step].count; access++) {
        emit_trace_access(copier, &text->instructions[step], access, to_end);
        to_end -= access->form.words;
    }
    if (step + 1 == text->count && block->tool->has_result)
        emit_trace_result(copier, 1);
}

void tool_emit_after(Copier *copier, UNUSED const Block *block, unsigned step)
{
    unsigned to_end = words_to_end[step];
    for (const Access *access = accesses[step].of; access < accesses[step].of + accesses[step].count; access++) {
        emit_trace_access_end(copier, access, to_end);
        to_end -= access->form.words;
    }
}

void code_disown_records(void)
{
    for (ToolRoutine *routine = routines; routine; routine = routine->next) {
        routine->record = NULL;
        routine->runner = NULL;
        for (ToolLoop *loop = routine->loops; loop < routine->loops + routine->plan->loop_count; loop++)
            *loop = (ToolLoop){loop->parent, .spot = loop->spot, .depth = loop->depth};
    }
    for (SiteId site = 0; sites && site < site_count; site++)
        sites[site].last_link.sites = 0;
    for (HeapRef ref = blocks; ref;) {
        ToolBlock *block = heap_pointer(ref);
        for (size_t i = 0; i < REMEMBERED_EDGES; i++)
            block->player.edges[i].to = block->far_edges[i].to = 0;
        ref = block->next;
    }
}

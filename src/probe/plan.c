#include "probe/plan.h"

#include "arch/x86_64/emitter.h"
#include "base/kernel.h"
#include "base/scoped.h"

enum {
    UNFINISHED = -1,
    MAX_GROWTH_STEPS = 12, /* on either side of the instruction that a window is for */
    MAX_JOIN_STEPS = 4,
    MAX_SWALLOWED_SOURCES = 64,
    HOST_BYTES = 2 * NEAR_JUMP_BYTES,
    /* What a choice costs the program, against one more instruction moved. */
    SCORE_CALL = 50,
    SCORE_SOURCE = 100,
};

typedef struct {
    const Body *body;
    GArray *windows;
    int finished;
} Planner;

typedef struct {
    size_t bytes;
    bool may_swallow;
    bool may_host;
} Tactic;

/* Cheapest for the program first. */
static const Tactic tactics[] = {
    {.bytes = NEAR_JUMP_BYTES},
    {.bytes = SHORT_JUMP_BYTES},
    {.bytes = NEAR_JUMP_BYTES, .may_swallow = true},
    {.bytes = SHORT_JUMP_BYTES, .may_host = true},
    {.bytes = SHORT_JUMP_BYTES, .may_swallow = true, .may_host = true},
};

Range window_room(const Body *body, const Window *window)
{
    return (Range){body_step(body, window->first)->instruction.addr,
                   instruction_end(&body_step(body, window->last)->instruction)};
}

bool patch_crosses_page(Range patch)
{
    return patch.start / KERNEL_PAGE_BYTES != (patch.end - 1) / KERNEL_PAGE_BYTES;
}

static Window *window_at(const Planner *planner, int step)
{
    EACH_ITEM (Window, window, planner->windows)
        if (step >= window->first && step <= window->last)
            return window;
    return NULL;
}

static Range jump_bytes(uint64_t addr, size_t size)
{
    return (Range){addr, addr + size};
}

static bool can_write(const Planner *planner, Range patch)
{
    EACH_ITEM (Window, window, planner->windows) {
        Range room = window_room(planner->body, window);
        Range jump = jump_bytes(room.start, MIN(range_size(room), NEAR_JUMP_BYTES));
        if (range_overlaps(patch, jump) ||
            (window->pad_addr && range_overlaps(patch, jump_bytes(window->pad_addr, NEAR_JUMP_BYTES))))
            return false;
    }
    return !patch_crosses_page(patch);
}

static bool can_move(const Planner *planner, int index)
{
    if (index < 0 || index >= body_length(planner->body) || window_at(planner, index))
        return false;
    const Step *step = body_step(planner->body, index);
    return step->is_padding || (step->is_reached && step->instruction.is_movable);
}

/* Whether a window may run on into this step from the one before. The entry has to start a window. */
static bool can_run_into(const Body *body, int index, bool may_swallow)
{
    const Step *step = body_step(body, index);
    const Instruction *previous = &body_step(body, index - 1)->instruction;
    return index != body->entry && instruction_end(previous) == step->instruction.addr &&
           (step->is_padding || (!step->is_pinned && (may_swallow || step->first_source == NO_STEP)));
}

static int count_unmoved_sources(const Planner *planner, const Window *window)
{
    int count = 0;
    for (int i = window->first + 1; i <= window->last; i++)
        for (int source = body_step(planner->body, i)->first_source; source != NO_STEP;
             source = body_step(planner->body, source)->next_source)
            count += (source < window->first || source > window->last) && !window_at(planner, source);
    return count;
}

static int score_window(const Planner *planner, const Window *window, size_t bytes)
{
    Range room = window_room(planner->body, window);
    if (range_size(room) < bytes || !body_step(planner->body, window->first)->is_reached ||
        !can_write(planner, jump_bytes(room.start, MIN(range_size(room), NEAR_JUMP_BYTES))))
        return INT_MAX;
    int sources = count_unmoved_sources(planner, window);
    bool moves_call = instruction_is_call(&body_step(planner->body, window->last)->instruction);
    return sources > MAX_SWALLOWED_SOURCES
               ? INT_MAX
               : window->last - window->first + moves_call * SCORE_CALL + sources * SCORE_SOURCE;
}

static bool choose_window(const Planner *planner, int step, size_t bytes, bool may_swallow, Window *best)
{
    int best_score = INT_MAX;
    for (int first = step; first > step - MAX_GROWTH_STEPS && can_move(planner, first); first--) {
        for (int last = step; last < step + MAX_GROWTH_STEPS; last++) {
            Window window = {.first = first, .last = last, .order = UNFINISHED};
            int score = score_window(planner, &window, bytes);
            if (score < best_score) {
                best_score = score;
                *best = window;
            }
            if (score < SCORE_CALL || !can_move(planner, last + 1) ||
                !can_run_into(planner->body, last + 1, may_swallow))
                break;
        }
        if (first == 0 || !can_run_into(planner->body, first, may_swallow))
            break;
    }
    return best_score < INT_MAX;
}

/* Only the jump at a window's start is written, so a window grows at its end for nothing. */
static bool extend_to(const Planner *planner, Window *window, int step)
{
    for (int i = window->last + 1; i <= step; i++)
        if (!can_move(planner, i) || !can_run_into(planner->body, i, false))
            return false;
    if (window->order == UNFINISHED || window->pad_addr)
        return false;
    window->last = step;
    return true;
}

static bool join_previous_window(const Planner *planner, int step)
{
    for (int before = step - 1; before >= step - MAX_JOIN_STEPS; before--)
        if (window_at(planner, before))
            return extend_to(planner, window_at(planner, before), step);
    return false;
}

static bool is_dead(const Planner *planner, int step)
{
    const Window *window = window_at(planner, step);
    return window ? window->order != UNFINISHED : body_step(planner->body, step)->is_padding;
}

/* The steps that a hop from this one could reach. */
static void steps_in_reach(const Body *body, int from, int *low, int *high)
{
    uint64_t addr = body_step(body, from)->instruction.addr;
    for (*low = from; *low > 0 && addr - body_step(body, *low - 1)->instruction.addr <= SHORT_JUMP_REACH;)
        --*low;
    for (*high = from;
         *high + 1 < body_length(body) && body_step(body, *high + 1)->instruction.addr - addr <= SHORT_JUMP_REACH;)
        ++*high;
}

static uint64_t find_pad(const Planner *planner, int hop)
{
    const Body *body = planner->body;
    uint64_t from = body_step(body, hop)->instruction.addr + SHORT_JUMP_BYTES;
    int low;
    int high;
    steps_in_reach(body, hop, &low, &high);
    Range dead = {0};
    for (int i = low; i <= high; i++) {
        const Instruction *instruction = &body_step(body, i)->instruction;
        if (!is_dead(planner, i))
            continue;
        dead = (Range){dead.end == instruction->addr ? dead.start : instruction->addr, instruction_end(instruction)};
        for (uint64_t pad = dead.start; pad + NEAR_JUMP_BYTES <= dead.end; pad++)
            if (llabs((int64_t)(pad - from)) <= SHORT_JUMP_REACH &&
                can_write(planner, jump_bytes(pad, NEAR_JUMP_BYTES)))
                return pad;
    }
    return 0;
}

static void roll_back(Planner *planner, const GArray *saved)
{
    g_array_set_size(planner->windows, 0);
    g_array_append_vals(planner->windows, saved->data, saved->len);
}

/* Makes a host at this step, by lengthening the window there or with a new one. */
static uint64_t find_pad_in_new_host(Planner *planner, int hop, int step)
{
    Window *existing = window_at(planner, step);
    Window host;
    if (!existing && choose_window(planner, step, HOST_BYTES, false, &host)) {
        host.order = planner->finished++;
        g_array_append_val(planner->windows, host);
        return find_pad(planner, hop);
    }
    uint64_t pad = 0;
    if (existing && existing->last == step)
        while (!pad && existing->last < step + MAX_GROWTH_STEPS && extend_to(planner, existing, existing->last + 1))
            pad = find_pad(planner, hop);
    return pad;
}

static uint64_t find_pad_by_hosting(Planner *planner, int hop)
{
    g_autoptr(GArray) saved = g_array_copy(planner->windows);
    int low;
    int high;
    steps_in_reach(planner->body, hop, &low, &high);
    for (int step = low; step <= high; step++) {
        uint64_t pad = find_pad_in_new_host(planner, hop, step);
        if (pad)
            return pad;
        roll_back(planner, saved);
    }
    return 0;
}

static bool cover(Planner *planner, int step, bool may_swallow);

static bool cover_sources(Planner *planner, int target, bool may_swallow)
{
    const Body *body = planner->body;
    for (int source = body_step(body, target)->first_source; source != NO_STEP;
         source = body_step(body, source)->next_source)
        if (!cover(planner, source, may_swallow))
            return false;
    return true;
}

/* Whatever the window depends on is finished first, and so is patched first. */
static bool try_tactic(Planner *planner, int step, const Tactic *tactic)
{
    Window window;
    if (!choose_window(planner, step, tactic->bytes, tactic->may_swallow, &window))
        return false;
    g_array_append_val(planner->windows, window);
    for (int i = window.first + 1; i <= window.last; i++)
        if (!cover_sources(planner, i, false))
            return false;
    if (range_size(window_room(planner->body, &window)) < NEAR_JUMP_BYTES) {
        window.pad_addr = find_pad(planner, window.first);
        if (!window.pad_addr && tactic->may_host)
            window.pad_addr = find_pad_by_hosting(planner, window.first);
        if (!window.pad_addr)
            return false;
    }
    window.order = planner->finished++;
    *window_at(planner, step) = window;
    return true;
}

/* Sees to it that the step is in some window. On failure nothing has changed. */
static bool cover(Planner *planner, int step, bool may_swallow)
{
    if (window_at(planner, step) || join_previous_window(planner, step))
        return true;
    g_autoptr(GArray) saved = g_array_copy(planner->windows);
    for (size_t i = 0; i < G_N_ELEMENTS(tactics); i++) {
        if ((may_swallow || !tactics[i].may_swallow) && try_tactic(planner, step, &tactics[i]))
            return true;
        roll_back(planner, saved);
    }
    return false;
}

static char *cover_exits(Planner *planner)
{
    const Body *body = planner->body;
    if (body->has_unknown_targets)
        return g_strdup("it has an indirect jump whose targets can't all be found");
    /* The kernel restarts such a sequence by its address, so none of it may move. */
    if (module_has_section(body->function->module, "__rseq_cs"))
        return g_strdup("its module has restartable sequences");
    g_autoptr(GArray) saved = g_array_copy(planner->windows);
    for (int i = 0; i < body_length(body); i++) {
        if (body_step(body, i)->is_exit && !cover(planner, i, true)) {
            roll_back(planner, saved);
            int64_t offset = (int64_t)(body_step(body, i)->instruction.addr - function_entry(body->function));
            return g_strdup_printf("there is no room for a jump at its exit at offset %" G_GINT64_FORMAT, offset);
        }
    }
    return NULL;
}

static int compare_order(const void *a, const void *b)
{
    return COMPARE(((const Window *)a)->order, ((const Window *)b)->order);
}

Plan *plan_new(Body *body, bool timed, GError **error)
{
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){.body = body, .windows = g_array_new(FALSE, FALSE, sizeof(Window))};
    Planner planner = {.body = body, .windows = plan->windows};
    if (!cover(&planner, body->entry, true)) {
        fail(error, SONDE_ERROR_DECLINED, "there is no room for a jump at its entry");
        return NULL;
    }
    if (!cover_sources(&planner, body->entry, true)) {
        fail(error, SONDE_ERROR_DECLINED, "it loops back to its entry by a jump that can't be moved");
        return NULL;
    }
    plan->untimed_reason = timed ? cover_exits(&planner) : NULL;
    plan->times = timed && !plan->untimed_reason;
    g_array_sort(plan->windows, compare_order);
    return g_steal_pointer(&plan);
}

void plan_free(Plan *plan)
{
    body_free(plan->body);
    g_array_unref(plan->windows);
    g_free(plan->untimed_reason);
    g_free(plan);
}

bool window_hosts_pad(const Plan *plan, const Window *window)
{
    EACH_ITEM (Window, guest, plan->windows)
        if (guest->pad_addr &&
            range_overlaps(window_room(plan->body, window), jump_bytes(guest->pad_addr, NEAR_JUMP_BYTES)))
            return true;
    return false;
}

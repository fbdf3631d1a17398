#include "probe/unit_costs.h"

#include "arch/x86_64/probe_code.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "session/gaps.h"

#include <sys/mman.h>

enum {
    CALLS = 1000,
    ROUNDS = 7,
    FUNCTION_ALIGNMENT = 64,
    CLOCK_READINGS = 5,
};

#define LEAST_COUNT_NS 1.0

typedef enum {
    TRIAL_BARE,
    TRIAL_COUNTED,
    TRIAL_TIMED,
    TRIAL_COUNT,
} Trial;

typedef struct {
    uint8_t code[KERNEL_PAGE_BYTES];
    SlotTable table;
    Region region;
} Bench;

typedef void EmptyFunction(void);

/* An empty function, with the jumps to a trampoline and back. */
static uint64_t emit_trial(Emitter *code, const ProbeRuntime *runtime, Trial trial)
{
    emit_align(code, FUNCTION_ALIGNMENT);
    uint64_t entry_addr = emitter_addr(code);
    Label trampoline = emitter_new_label(code);
    Label back = emitter_new_label(code);
    if (trial != TRIAL_BARE)
        emit_jump(code, trampoline);
    emitter_bind(code, back);
    emit_return(code);
    if (trial == TRIAL_BARE)
        return entry_addr;

    emit_align(code, FUNCTION_ALIGNMENT);
    emitter_bind(code, trampoline);
    RarePath start = (trial == TRIAL_TIMED ? emit_count_and_start_timing : emit_count_call)(code, runtime, trial);
    RarePath end = trial == TRIAL_TIMED ? emit_end_timing(code, runtime, trial) : start;
    emit_jump(code, back);
    emit_rare_path(code, runtime, trial, start);
    if (trial == TRIAL_TIMED)
        emit_rare_path(code, runtime, trial, end);
    return entry_addr;
}

static bool write_trials(Bench *bench, EmptyFunction *trials[TRIAL_COUNT])
{
    g_autoptr(Emitter) code = emitter_new((uint64_t)bench->code);
    ProbeRuntime runtime = emit_probe_runtime(code, (uint64_t)&bench->table, (uint64_t)&bench->region);
    for (Trial trial = 0; trial < TRIAL_COUNT; trial++)
        trials[trial] = (EmptyFunction *)emit_trial(code, &runtime, trial);
    g_autoptr(GBytes) bytes = emitter_finish(code);
    g_assert(bytes && g_bytes_get_size(bytes) <= sizeof bench->code);
    memcpy(bench->code, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return mprotect(bench->code, sizeof bench->code, PROT_READ | PROT_EXEC) == 0;
}

static double time_call_ns(EmptyFunction *function, Slot *slot)
{
    double rounds_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        slot->timings_started = slot->timings_ended = 0;
        int64_t start_ns = clock_now_ns();
        for (int i = 0; i < CALLS; i++)
            function();
        rounds_ns[round] = (double)(clock_now_ns() - start_ns) / CALLS;
    }
    return gaps_typical_ns(rounds_ns, ROUNDS);
}

typedef struct {
    int64_t ns;
    uint64_t ticks;
} Moment;

/* The closest of a few pairs, since an interrupt may come between the two clocks. */
static Moment read_both_clocks(void)
{
    Moment best = {0};
    uint64_t least_ticks = UINT64_MAX;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t before_ticks = probe_clock_ticks();
        Moment moment = {clock_now_ns(), probe_clock_ticks()};
        if (moment.ticks - before_ticks < least_ticks) {
            least_ticks = moment.ticks - before_ticks;
            best = moment;
        }
    }
    return best;
}

/* The mean, as the clock may move in steps longer than these calls. An interrupted call is left out. */
static double floor_ticks(const Slot *slot, double most_ticks)
{
    double sum = 0;
    int count = 0;
    for (const Timing *timing = slot->ring; timing < slot->ring + CALLS; timing++) {
        double ticks = (double)(timing->end_ticks - timing->start_ticks);
        sum += ticks < most_ticks ? ticks : 0;
        count += ticks < most_ticks;
    }
    return sum / MAX(count, 1);
}

static void run_trials(Bench *bench, EmptyFunction *const trials[TRIAL_COUNT], UnitCosts *costs)
{
    Slot *slot = &bench->region.slots[SHARED_SLOT + 1];
    Moment start = read_both_clocks();
    double bare_ns = time_call_ns(trials[TRIAL_BARE], slot);
    costs->count_ns = MAX(time_call_ns(trials[TRIAL_COUNTED], slot) - bare_ns, LEAST_COUNT_NS);
    slot->cells[TRIAL_TIMED].untimed = UINT32_MAX;
    costs->untimed_ns = MAX(time_call_ns(trials[TRIAL_TIMED], slot) - bare_ns, costs->count_ns);
    slot->cells[TRIAL_TIMED].untimed = 0;
    costs->timed_ns = MAX(time_call_ns(trials[TRIAL_TIMED], slot) - bare_ns, 2 * costs->untimed_ns);
    Moment end = read_both_clocks();
    costs->ns_per_tick = (double)(end.ns - start.ns) / (double)(end.ticks - start.ticks);
    costs->floor_ns = floor_ticks(slot, 4 * costs->timed_ns / costs->ns_per_tick) * costs->ns_per_tick;
}

bool unit_costs_measure(UnitCosts *costs, GError **error)
{
    Bench *bench =
        mmap(NULL, sizeof *bench, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bench == MAP_FAILED)
        return fail_errno(error, "cannot map memory for probes");
    madvise(bench, sizeof *bench, MADV_NOHUGEPAGE);
    EmptyFunction *trials[TRIAL_COUNT];
    bool can_run =
        write_trials(bench, trials) || fail_errno(error, "a security policy forbids generated code, such as probes");
    if (can_run)
        run_trials(bench, trials, costs);
    munmap(bench, sizeof *bench);
    return can_run;
}

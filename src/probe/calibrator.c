#include "probe/calibrator.h"

#include "arch/x86_64/probe_code.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "session/gaps.h"

#include <sys/mman.h>

enum {
    CALLS_IN_BATCH = 10,
    BATCHES = 50,
    CALLS = BATCHES * CALLS_IN_BATCH,
    ROUNDS = 5,
    FUNCTION_ALIGNMENT = 64,
    CLOCK_READINGS = 5,
    REFRESH_MEMORY = 8,
};

#define LEAST_COUNT_NS 1.0
/* In a program, a probe also competes for the caches and predictors that it has to itself here. */
#define CROWDING_FACTOR 1.2

typedef enum {
    TRIAL_BARE,
    TRIAL_COUNTED,
    TRIAL_TIMED,
    TRIAL_COUNT,
} Trial;

typedef void Batch(void);

struct Calibrator {
    uint8_t code[KERNEL_PAGE_BYTES];
    Batch *batches[TRIAL_COUNT];
    UnitCosts costs;
    unsigned refreshes;
    SlotTable table;
    Region region;
};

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

/* Direct calls, since a probe would hide behind the latency of indirect ones. */
static Batch *emit_batch(Emitter *code, uint64_t function_addr)
{
    emit_align(code, FUNCTION_ALIGNMENT);
    uint64_t entry_addr = emitter_addr(code);
    for (int i = 0; i < CALLS_IN_BATCH; i++)
        emit_call_to(code, function_addr);
    emit_return(code);
    return (Batch *)entry_addr;
}

static bool write_trials(Calibrator *calibrator)
{
    g_autoptr(Emitter) code = emitter_new((uint64_t)calibrator->code);
    ProbeRuntime runtime = emit_probe_runtime(code, (uint64_t)&calibrator->table, (uint64_t)&calibrator->region);
    for (Trial trial = 0; trial < TRIAL_COUNT; trial++)
        calibrator->batches[trial] = emit_batch(code, emit_trial(code, &runtime, trial));
    g_autoptr(GBytes) bytes = emitter_finish(code);
    g_assert(bytes && g_bytes_get_size(bytes) <= sizeof calibrator->code);
    memcpy(calibrator->code, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return mprotect(calibrator->code, sizeof calibrator->code, PROT_READ | PROT_EXEC) == 0;
}

static Slot *own_slot(Calibrator *calibrator)
{
    return &calibrator->region.slots[SHARED_SLOT + 1];
}

static double time_call_ns(Calibrator *calibrator, Trial trial)
{
    double rounds_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        own_slot(calibrator)->timings_started = own_slot(calibrator)->timings_ended = 0;
        int64_t start_ns = clock_now_ns();
        for (int i = 0; i < BATCHES; i++)
            calibrator->batches[trial]();
        rounds_ns[round] = (double)(clock_now_ns() - start_ns) / CALLS;
    }
    return gaps_typical_ns(rounds_ns, ROUNDS);
}

static double added_ns(Calibrator *calibrator, Trial trial, double bare_ns)
{
    return MAX((time_call_ns(calibrator, trial) - bare_ns) * CROWDING_FACTOR, LEAST_COUNT_NS);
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

void calibrator_refresh(Calibrator *calibrator)
{
    UnitCosts *costs = &calibrator->costs;
    double clock_ns = costs->timed_ns - costs->untimed_ns;
    calibrator->refreshes++;
    double weight = 1.0 / MIN(calibrator->refreshes, REFRESH_MEMORY);
    double bare_ns = time_call_ns(calibrator, TRIAL_BARE);
    own_slot(calibrator)->cells[TRIAL_TIMED].untimed = UINT32_MAX;
    costs->count_ns += weight * (added_ns(calibrator, TRIAL_COUNTED, bare_ns) - costs->count_ns);
    costs->untimed_ns += weight * (added_ns(calibrator, TRIAL_TIMED, bare_ns) - costs->untimed_ns);
    costs->timed_ns = costs->untimed_ns + clock_ns;
}

static void calibrate(Calibrator *calibrator)
{
    UnitCosts *costs = &calibrator->costs;
    Moment start = read_both_clocks();
    calibrator_refresh(calibrator);
    own_slot(calibrator)->cells[TRIAL_TIMED].untimed = 0;
    double timed_ns = added_ns(calibrator, TRIAL_TIMED, time_call_ns(calibrator, TRIAL_BARE));
    costs->timed_ns = MAX(timed_ns, 2 * costs->untimed_ns);
    Moment end = read_both_clocks();
    costs->ns_per_tick = (double)(end.ns - start.ns) / (double)(end.ticks - start.ticks);
    costs->floor_ns = floor_ticks(own_slot(calibrator), 4 * costs->timed_ns / costs->ns_per_tick) * costs->ns_per_tick;
}

Calibrator *calibrator_new(GError **error)
{
    void *memory =
        mmap(NULL, sizeof(Calibrator), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        fail_errno(error, "cannot map memory for probes");
        return NULL;
    }
    madvise(memory, sizeof(Calibrator), MADV_NOHUGEPAGE);
    g_autoptr(Calibrator) calibrator = memory;
    if (!write_trials(calibrator)) {
        fail_errno(error, "a security policy forbids generated code, such as probes");
        return NULL;
    }
    calibrate(calibrator);
    return g_steal_pointer(&calibrator);
}

void calibrator_free(Calibrator *calibrator)
{
    munmap(calibrator, sizeof *calibrator);
}

const UnitCosts *calibrator_costs(const Calibrator *calibrator)
{
    return &calibrator->costs;
}

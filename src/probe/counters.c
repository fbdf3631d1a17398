#include "probe/counters.h"

#include "base/scoped.h"

/* Running out of fuel would favour the calls that come just after a collection. */
#define MOST_TIMINGS (TIMING_FUEL / 2.0)
#define LEAST_TIMED_SHARE 1e-6
#define WHOLE_SHARE 0x1p32

/* What one thread has done with one probe. */
typedef struct {
    uint64_t calls;
    uint64_t new_calls;
    uint64_t new_timings;
    Occupancy *occupancy;
} Seen;

typedef struct {
    unsigned slot;
    GArray *seen; /* by the probe's index */
    uint64_t drained;
    bool is_stalled; /* at a timing that was begun and not finished */
} Reader;

struct Counters {
    Region *region;
    Reader readers[SLOT_COUNT];
};

Counters *counters_new(Region *region)
{
    Counters *counters = g_new0(Counters, 1);
    counters->region = region;
    region->slots[SHARED_SLOT].timings_started = TIMING_FUEL;
    return counters;
}

void counters_free(Counters *counters)
{
    for (Reader *reader = counters->readers; reader < counters->readers + SLOT_COUNT && reader->seen; reader++) {
        EACH_ITEM (Seen, seen, reader->seen)
            g_clear_pointer(&seen->occupancy, occupancy_free);
        g_array_unref(reader->seen);
    }
    g_free(counters);
}

static uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static void take_timing(const Reader *reader, const Collection *collection, uint32_t index, const Timing *timing)
{
    Probe *probe = g_ptr_array_index(collection->probes, index);
    Seen *seen = &g_array_index(reader->seen, Seen, index);
    seen->new_timings++;
    /* With the probe out in between, the start and the end may be those of two calls. */
    bool spans_removal = timing->start_ticks < probe->removed_ticks && timing->end_ticks > probe->removed_ticks;
    if (spans_removal || timing->end_ticks < timing->start_ticks)
        return;
    if (collection->listener)
        collection->listener(reader->slot, timing, collection->listener_data);
    if (!probe->latency)
        probe->latency = latency_new();
    double ns = (double)(timing->end_ticks - timing->start_ticks) * collection->costs->ns_per_tick;
    ns = MAX(ns - collection->costs->floor_ns, 0);
    latency_add(probe->latency, ns, WHOLE_SHARE / (WHOLE_SHARE - timing->untimed));
    if (!probe->plan->body->has_call)
        return;
    if (!seen->occupancy)
        seen->occupancy = occupancy_new();
    probe->enclosed_ns += occupancy_add(seen->occupancy, timing->start_ticks, ns);
}

/* A timing that stays unfinished from one collection to the next was abandoned, by a signal handler's longjmp. */
static void drain_timings(Reader *reader, Slot *slot, const Collection *collection)
{
    uint64_t started = load(&slot->timings_started);
    uint64_t ended = load(&slot->timings_ended);
    if (ended - reader->drained > TIMING_RING_COUNT)
        reader->drained = ended - TIMING_RING_COUNT;
    for (; reader->drained != ended; reader->drained++) {
        Timing *timing = &slot->ring[reader->drained % TIMING_RING_COUNT];
        uint32_t number = __atomic_load_n(&timing->probe_number, __ATOMIC_ACQUIRE);
        reader->is_stalled = number == 0 && !reader->is_stalled;
        if (reader->is_stalled)
            return;
        if (number > 0 && number <= collection->probes->len)
            take_timing(reader, collection, number - 1, timing);
        timing->probe_number = 0;
    }
    if (slot->timings_paid != started)
        __atomic_store_n(&slot->timings_paid, started, __ATOMIC_RELEASE);
}

/* Returns how many timing probes the thread has hit. */
static unsigned read_calls(const Reader *reader, const Slot *slot, const Collection *collection)
{
    unsigned timing_probes = 0;
    for (guint index = 0; index < collection->probes->len; index++) {
        Seen *seen = &g_array_index(reader->seen, Seen, index);
        seen->new_calls = load(&slot->cells[index].calls) - seen->calls;
        if (!seen->new_calls)
            continue;
        Probe *probe = g_ptr_array_index(collection->probes, index);
        seen->calls += seen->new_calls;
        probe->calls += seen->new_calls;
        timing_probes += probe->plan->times;
    }
    return timing_probes;
}

static void throttle_timing(Cell *cell, double timings, uint64_t calls)
{
    double timed_share = CLAMP(timings / (double)calls, LEAST_TIMED_SHARE, 1);
    uint32_t untimed = (uint32_t)((1 - timed_share) * WHOLE_SHARE);
    if (cell->untimed != untimed)
        __atomic_store_n(&cell->untimed, untimed, __ATOMIC_RELAXED);
}

static void charge_and_throttle(const Reader *reader, Slot *slot, Collection *collection, unsigned timing_probes)
{
    const UnitCosts *costs = collection->costs;
    double clock_ns = costs->timed_ns - costs->untimed_ns;
    double timings = fmin(MOST_TIMINGS, collection->elapsed_ns * collection->timing_share / clock_ns);
    double thread_ns = 0;
    for (guint index = 0; index < collection->probes->len; index++) {
        Seen *seen = &g_array_index(reader->seen, Seen, index);
        if (!seen->new_calls && !seen->new_timings)
            continue;
        bool times = ((const Probe *)g_ptr_array_index(collection->probes, index))->plan->times;
        double timing_ns = (double)seen->new_timings * clock_ns;
        double cost_ns = (double)seen->new_calls * (times ? costs->untimed_ns : costs->count_ns) + timing_ns;
        burden_add_thread(&collection->by_probe[index], cost_ns);
        burden_add_thread(&collection->timing_by_probe[index], timing_ns);
        thread_ns += cost_ns;
        seen->new_timings = 0;
        if (times && seen->new_calls)
            throttle_timing(&slot->cells[index], fmax(timings / timing_probes, 1), seen->new_calls);
    }
    burden_add_thread(&collection->in_all, thread_ns);
}

void counters_collect(Counters *counters, Collection *collection)
{
    uint64_t claimed = load(&counters->region->slots_claimed);
    for (uint64_t number = 0; number <= MIN(claimed, SLOT_COUNT - 1); number++) {
        Reader *reader = &counters->readers[number];
        Slot *slot = &counters->region->slots[number];
        reader->slot = (unsigned)number;
        if (!reader->seen)
            reader->seen = g_array_new(FALSE, TRUE, sizeof(Seen));
        g_array_set_size(reader->seen, collection->probes->len);
        if (number != SHARED_SLOT)
            drain_timings(reader, slot, collection);
        charge_and_throttle(reader, slot, collection, read_calls(reader, slot, collection));
    }
}

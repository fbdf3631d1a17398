#include "phase/chronicle.h"

#include "base/scoped.h"

enum {
    MOST_ENTRIES = 4096
};

typedef struct {
    Span span;
    Signature signature;
    int64_t lead_ns; /* of its phase over the others */
} Entry;

struct Chronicle {
    GArray *entries;
    uint64_t intervals_in_entry;
    uint64_t count; /* of intervals */
};

Chronicle *chronicle_new(void)
{
    return g_memdup2(&(Chronicle){g_array_new(FALSE, FALSE, sizeof(Entry)), 1, 0}, sizeof(Chronicle));
}

void chronicle_free(Chronicle *chronicle)
{
    g_array_unref(chronicle->entries);
    g_free(chronicle);
}

static void join(Entry *entry, const Entry *next)
{
    entry->lead_ns += entry->span.phase == next->span.phase ? next->lead_ns : -next->lead_ns;
    if (entry->lead_ns < 0) {
        entry->span.phase = next->span.phase;
        entry->lead_ns = -entry->lead_ns;
    }
    entry->span.end_ns = next->span.end_ns;
    entry->span.cpu_ns += next->span.cpu_ns;
    entry->span.intervals_profiled += next->span.intervals_profiled;
    signature_add(&entry->signature, &next->signature);
}

static void coarsen(Chronicle *chronicle)
{
    Entry *entries = (Entry *)(void *)chronicle->entries->data;
    for (size_t i = 0; i < MOST_ENTRIES / 2; i++) {
        entries[i] = entries[2 * i];
        join(&entries[i], &entries[2 * i + 1]);
    }
    g_array_set_size(chronicle->entries, MOST_ENTRIES / 2);
    chronicle->intervals_in_entry *= 2;
}

void chronicle_add(Chronicle *chronicle, const Interval *interval, Key phase)
{
    Span span = {interval->start_ns, interval->end_ns, phase, interval->cpu_ns,
                 .intervals_profiled = interval->depth == DEPTH_DENSE};
    Entry entry = {span, interval->signature, interval->cpu_ns};
    GArray *entries = chronicle->entries;
    if (chronicle->count++ % chronicle->intervals_in_entry != 0) {
        join(&g_array_index(entries, Entry, entries->len - 1), &entry);
        return;
    }
    if (entries->len == MOST_ENTRIES)
        coarsen(chronicle);
    g_array_append_val(entries, entry);
}

GArray *chronicle_spans(const Chronicle *chronicle)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(Span));
    EACH_ITEM (Entry, entry, chronicle->entries) {
        Span span = entry->span;
        span.signature = &entry->signature;
        g_array_append_val(spans, span);
    }
    return spans;
}

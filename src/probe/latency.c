#include "probe/latency.h"

#include <glib.h>
#include <math.h>

enum {
    BARS_PER_OCTAVE = 16,
    OCTAVES = 44, /* up to five hours */
    BAR_COUNT = 1 + OCTAVES * BARS_PER_OCTAVE,
    FEW_MARKS = 256,
    MANY_MARKS = 1 << 16, /* once calls have been seen to nest */
};

struct Latency {
    uint64_t count;
    double weight;
    double weighted_ns;
    double least_ns;
    double most_ns;
    double bars[BAR_COUNT]; /* the first is for less than a nanosecond */
};

Latency *latency_new(void)
{
    Latency *latency = g_new0(Latency, 1);
    latency->least_ns = INFINITY;
    return latency;
}

void latency_free(Latency *latency)
{
    g_free(latency);
}

static int bar_of(double ns)
{
    if (ns < 1)
        return 0;
    int exponent;
    double mantissa = frexp(ns, &exponent);
    return MIN(1 + (exponent - 1) * BARS_PER_OCTAVE + (int)((2 * mantissa - 1) * BARS_PER_OCTAVE), BAR_COUNT - 1);
}

static double bar_start_ns(int bar)
{
    return bar ? ldexp(1 + (double)((bar - 1) % BARS_PER_OCTAVE) / BARS_PER_OCTAVE, (bar - 1) / BARS_PER_OCTAVE) : 0;
}

void latency_add(Latency *latency, double ns, double weight)
{
    latency->count++;
    latency->weight += weight;
    latency->weighted_ns += weight * ns;
    latency->least_ns = MIN(latency->least_ns, ns);
    latency->most_ns = MAX(latency->most_ns, ns);
    latency->bars[bar_of(ns)] += weight;
}

uint64_t latency_count(const Latency *latency)
{
    return latency->count;
}

double latency_mean_ns(const Latency *latency)
{
    return latency->weighted_ns / latency->weight;
}

double latency_quantile_ns(const Latency *latency, double quantile)
{
    if (quantile <= 0 || quantile >= 1)
        return quantile <= 0 ? latency->least_ns : latency->most_ns;
    double wanted = quantile * latency->weight;
    int bar = 0;
    for (; bar < BAR_COUNT - 1 && wanted > latency->bars[bar]; bar++)
        wanted -= latency->bars[bar];
    double middle_ns = (bar_start_ns(bar) + bar_start_ns(bar + 1)) / 2;
    return CLAMP(middle_ns, latency->least_ns, latency->most_ns);
}

void latency_visit(const Latency *latency, LatencyVisitor *visit, void *data)
{
    for (int bar = 0; bar < BAR_COUNT; bar++)
        if (latency->bars[bar] > 0)
            visit(bar_start_ns(bar), bar_start_ns(bar + 1), latency->bars[bar] / latency->weight, data);
}

/* A call that no later one has been seen to enclose, and the time covered before it began. */
typedef struct {
    uint64_t start_ticks;
    double covered_ns;
} Mark;

struct Occupancy {
    double covered_ns;
    GArray *marks;
    guint most_marks;
    uint64_t forgotten_ticks; /* the start of the latest mark that was dropped */
};

Occupancy *occupancy_new(void)
{
    Occupancy *occupancy = g_new(Occupancy, 1);
    *occupancy = (Occupancy){.marks = g_array_new(FALSE, FALSE, sizeof(Mark)), .most_marks = FEW_MARKS};
    return occupancy;
}

void occupancy_free(Occupancy *occupancy)
{
    g_array_unref(occupancy->marks);
    g_free(occupancy);
}

double occupancy_add(Occupancy *occupancy, uint64_t start_ticks, double ns)
{
    GArray *marks = occupancy->marks;
    double before_ns = occupancy->covered_ns;
    while (marks->len > 0 && g_array_index(marks, Mark, marks->len - 1).start_ticks >= start_ticks) {
        before_ns = g_array_index(marks, Mark, --marks->len).covered_ns;
        occupancy->most_marks = MANY_MARKS;
    }
    double enclosed_ns = start_ticks <= occupancy->forgotten_ticks ? NAN : occupancy->covered_ns - before_ns;
    if (marks->len == occupancy->most_marks) {
        occupancy->forgotten_ticks = g_array_index(marks, Mark, marks->len / 2 - 1).start_ticks;
        g_array_remove_range(marks, 0, marks->len / 2);
    }
    g_array_append_vals(marks, &(Mark){start_ticks, before_ns}, 1);
    occupancy->covered_ns = before_ns + ns;
    return enclosed_ns;
}

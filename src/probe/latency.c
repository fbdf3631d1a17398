#include "probe/latency.h"

#include <glib.h>
#include <math.h>

enum {
    BARS_PER_OCTAVE = 16,
    OCTAVES = 44, /* up to five hours */
    BAR_COUNT = 1 + OCTAVES * BARS_PER_OCTAVE,
    MAX_MARKS = 256,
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
    int count;
    Mark marks[MAX_MARKS];
};

Occupancy *occupancy_new(void)
{
    return g_new0(Occupancy, 1);
}

void occupancy_free(Occupancy *occupancy)
{
    g_free(occupancy);
}

/* Old marks get ever sparser, so a call that encloses very many is out by a few in each hundred of them. */
static void thin_marks(Occupancy *occupancy)
{
    occupancy->count /= 2;
    for (size_t i = 0; i < (size_t)occupancy->count; i++)
        occupancy->marks[i] = occupancy->marks[2 * i];
}

double occupancy_add(Occupancy *occupancy, uint64_t start_ticks, double ns)
{
    double before_ns = occupancy->covered_ns;
    while (occupancy->count > 0 && occupancy->marks[occupancy->count - 1].start_ticks >= start_ticks)
        before_ns = occupancy->marks[--occupancy->count].covered_ns;
    if (occupancy->count == MAX_MARKS)
        thin_marks(occupancy);
    occupancy->marks[occupancy->count++] = (Mark){start_ticks, before_ns};
    double enclosed_ns = occupancy->covered_ns - before_ns;
    occupancy->covered_ns = before_ns + ns;
    return enclosed_ns;
}

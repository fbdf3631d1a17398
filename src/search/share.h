/* A share of the sampled time, and how far to trust it. */
#pragma once

/* Whatever takes this share of the threads' time is a bottleneck. */
#define THRESHOLD 0.10

/* The weights of some samples. */
typedef struct {
    double ns;
    double squares;
    double count;
} Tally;

typedef struct {
    double value;
    double samples; /* how many of equal weight would tell as much */
    double count;   /* how many there were */
} Share;

typedef enum {
    VERDICT_UNKNOWN,
    VERDICT_TRUE,
    VERDICT_FALSE,
} Verdict;

static inline void tally_add(Tally *tally, double weight_ns)
{
    tally->ns += weight_ns;
    tally->squares += weight_ns * weight_ns;
    tally->count++;
}

/* As if each of the other's samples had its weight multiplied. */
static inline void tally_add_scaled(Tally *tally, Tally other, double factor)
{
    tally->ns += other.ns * factor;
    tally->squares += other.squares * factor * factor;
    tally->count += factor > 0 ? other.count : 0;
}

static inline Tally tally_since(Tally now, Tally then)
{
    return (Tally){now.ns - then.ns, now.squares - then.squares, now.count - then.count};
}

Share share_of(double part_ns, Tally whole);
/* Half of a 95% interval. */
double share_error(Share share);
/* Whether it is over the threshold. It may be asked again after every sample. */
Verdict share_verdict(Share share);

/* Tells a change between two sets of runs from their noise, by Welch's t-test. */
#pragma once

#include <stdbool.h>

typedef enum {
    SIDE_OLD,
    SIDE_NEW,
    SIDES,
} Side;

/* One figure over the runs of each side. It starts as zeros, which is also right for any runs that lacked the figure.
 */
typedef struct {
    double mean[SIDES];
    double squares[SIDES]; /* of the distances from the mean */
} Figure;

/* `runs` counts this one too. */
void figure_add(Figure *figure, Side side, unsigned runs, double value);

static inline double figure_change(const Figure *figure)
{
    return figure->mean[SIDE_NEW] - figure->mean[SIDE_OLD];
}

typedef struct {
    unsigned runs[SIDES]; /* at least 2 each */
    double grain;         /* what one sample weighs, which puts a floor under the noise; 0 for counts */
    unsigned figures;     /* how many are tested together, and so share the chance of a false alarm */
} Trial;

#define FALSE_ALARM_CHANCE 0.02

/* The greatest change, up or down, that noise explains. */
double figure_noise(const Figure *figure, const Trial *trial);

/* The value that Student's t exceeds, up or down, with that chance. */
double student_bound(unsigned degrees, double chance);

#include "report/diff/noise.h"

#include <math.h>

enum {
    BISECTIONS = 50
};

/* Welford's update, which keeps the variance of equal values at exactly 0. */
void figure_add(Figure *figure, Side side, unsigned runs, double value)
{
    double distance = value - figure->mean[side];
    figure->mean[side] += distance / runs;
    figure->squares[side] += distance * (value - figure->mean[side]);
}

/* The chance that |t| is under sqrt(degrees) * tan(angle). With whole degrees of freedom it is a finite series. */
static double student_within(unsigned degrees, double angle)
{
    bool is_odd = degrees % 2;
    double term = is_odd ? cos(angle) : 1;
    double sum = 0;
    for (unsigned power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_bound(unsigned degrees, double chance)
{
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(student_within(degrees, middle) < 1 - chance ? &low : &high) = middle;
    }
    return sqrt(degrees) * tan(high);
}

double figure_noise(const Figure *figure, const Trial *trial)
{
    double variance = 0; /* of the change */
    double doubt = 0;
    for (Side side = 0; side < SIDES; side++) {
        double runs = trial->runs[side];
        double of_mean = fmax(figure->squares[side] / (runs - 1), figure->mean[side] * trial->grain) / runs;
        variance += of_mean;
        doubt += of_mean * of_mean / (runs - 1);
    }
    if (variance == 0)
        return 0;
    unsigned degrees = (unsigned)fmax(round(variance * variance / doubt), 1);
    return sqrt(variance) * student_bound(degrees, FALSE_ALARM_CHANCE / trial->figures);
}

/* A reduction, after a random walk that must be made in order. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    POINTS = 50000,
    TRIALS = 150,
};

static void walk(double *points, unsigned short seed[3])
{
    double position = 0;
    for (int i = 0; i < POINTS; i++) {
        position = 0.9 * position + erand48(seed) - 0.5;
        points[i] = position;
    }
}

static double log_likelihood(const double *points, double width)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(runtime)
    for (int i = 0; i < POINTS; i++)
        sum += log(exp(-points[i] * points[i] / width) + 0.1 * cos(points[i]) + 0.2);
    return sum;
}

int main(void)
{
    static double points[POINTS];
    unsigned short seed[3] = {1, 2, 3};
    double width = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        walk(points, seed);
        width = 1 - log_likelihood(points, width) / POINTS;
    }
    printf("%.6f\n", width);
}

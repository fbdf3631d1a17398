/* Moves bodies under their own gravity, and prints their energy and how far apart they were. Usage: nbody COUNT */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TIME_STEP 0.01
#define SOFTENING 1e-4

enum {
    STEPS = 10,
    BINS = 8,
};

typedef struct {
    double x, y, vx, vy;
} Body;

/* Returns the potential energy. */
double accelerate(Body *bodies, int n)
{
    double dx, dy, r, mass = 1.0 / n, potential = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            if (i == j)
                continue;
            dx = bodies[j].x - bodies[i].x;
            dy = bodies[j].y - bodies[i].y;
            r = sqrt(dx * dx + dy * dy + SOFTENING);
            bodies[i].vx += TIME_STEP * mass * dx / (r * r * r);
            bodies[i].vy += TIME_STEP * mass * dy / (r * r * r);
            potential -= mass * mass / r / 2;
        }
    }
    return potential;
}

void drift(Body *bodies, int n)
{
    for (int i = 0; i < n; i++) {
        bodies[i].x += TIME_STEP * bodies[i].vx;
        bodies[i].y += TIME_STEP * bodies[i].vy;
    }
}

void count_distances(const Body *bodies, int n, long *bins)
{
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < i; j++) {
            int bin = (int)(BINS * hypot(bodies[i].x - bodies[j].x, bodies[i].y - bodies[j].y));
            bins[bin < BINS ? bin : BINS - 1]++;
        }
    }
}

int main(int argc, char **argv)
{
    int n = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    Body *bodies = n > 0 ? calloc((size_t)n, sizeof *bodies) : NULL;
    if (!bodies) {
        fputs("Usage: nbody COUNT\n", stderr);
        return 2;
    }
    for (int i = 0; i < n; i++) {
        bodies[i].x = drand48();
        bodies[i].y = drand48();
    }
    long distances[BINS] = {0};
    double potential = 0;
    for (int step = 0; step < STEPS; step++) {
        potential = accelerate(bodies, n);
        drift(bodies, n);
        count_distances(bodies, n, distances);
    }
    printf("potential %.6f, distances", potential);
    for (int bin = 0; bin < BINS; bin++)
        printf(" %ld", distances[bin]);
    putchar('\n');
    free(bodies);
    return 0;
}

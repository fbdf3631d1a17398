/* A triangular nest: each point's nearest among those before it. Equal halves of the loop are not equal work. */
#include <stdio.h>
#include <stdlib.h>

enum {
    POINTS = 9000,
    DIMENSIONS = 24,
};

static int points[POINTS][DIMENSIONS], nearest[POINTS];

static int distance(const int *a, const int *b)
{
    int sum = 0;
    for (int d = 0; d < DIMENSIONS; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

int main(void)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < POINTS; i++)
        for (int d = 0; d < DIMENSIONS; d++)
            points[i][d] = (int)(nrand48(seed) % 1000);
#pragma omp parallel for schedule(runtime)
    for (int i = 1; i < POINTS; i++) {
        int least = distance(points[i], points[0]);
        for (int j = 1; j < i; j++) {
            int next = distance(points[i], points[j]);
            if (next < least)
                least = next;
        }
        nearest[i] = least;
    }
    unsigned check = 0;
    for (int i = 0; i < POINTS; i++)
        check = check * 31 + nearest[i];
    printf("%u\n", check);
}

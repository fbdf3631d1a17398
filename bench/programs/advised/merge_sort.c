/* Recursive tasks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEYS = 2000000,
    SMALLEST_TASK = 10000,
};

static void merge(int *keys, int *spare, int half, int count)
{
    int i = 0, j = half, k = 0;
    while (i < half && j < count)
        spare[k++] = keys[i] <= keys[j] ? keys[i++] : keys[j++];
    while (i < half)
        spare[k++] = keys[i++];
    memcpy(keys, spare, k * sizeof *keys);
}

static void sort(int *keys, int *spare, int count)
{
    if (count < 2)
        return;
    int half = count / 2;
    sort(keys, spare, half);
    sort(keys + half, spare + half, count - half);
    merge(keys, spare, half, count);
}

#ifdef _OPENMP
/* The same, with its two calls as tasks for as long as they are large. */
static void sort_in_tasks(int *keys, int *spare, int count)
{
    if (count < SMALLEST_TASK)
        return sort(keys, spare, count);
    int half = count / 2;
#pragma omp task
    sort_in_tasks(keys, spare, half);
    sort_in_tasks(keys + half, spare + half, count - half);
#pragma omp taskwait
    merge(keys, spare, half, count);
}
#else
#define sort_in_tasks sort
#endif

int main(void)
{
    static int keys[KEYS], spare[KEYS];
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < KEYS; i++)
        keys[i] = (int)nrand48(seed);
#pragma omp parallel
#pragma omp single
    sort_in_tasks(keys, spare, KEYS);
    printf("%d\n", keys[KEYS / 3]);
}

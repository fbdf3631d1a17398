/* Calls that could be tasks and calls that could not; loops that are worth sharing out and loops that are not. */
#include "../program.h"

enum {
    WORK = 100000,
    KEYS = 2000,
    SIDE = 40,
};

static unsigned left, right, grid[SIDE][SIDE];

KEPT static unsigned churn(unsigned state, int rounds)
{
    for (int i = 0; i < rounds; i++) /* mark: churn */
        state = (state ^ state >> 7) * 1664525 + 1;
    return state;
}

KEPT static void churn_into(unsigned *to, const unsigned *from)
{
    *to = churn(*from, WORK);
}

KEPT static void independent_calls(void)
{
    churn_into(&left, &left); /* mark: first_task */
    churn_into(&right, &right);
    left ^= right;
}

KEPT static void chained_by_memory(void)
{
    churn_into(&left, &left);
    churn_into(&right, &left);
    left ^= right;
}

KEPT static void chained_by_overwriting(void)
{
    churn_into(&left, &right);
    churn_into(&right, &grid[0][0]);
    left ^= right;
}

KEPT static void chained_by_result(void)
{
    unsigned first = churn(left, WORK);
    left = churn(first + 1, WORK);
}

KEPT static void merge(unsigned *keys, unsigned *spare, int half, int count)
{
    for (int i = 0, j = half, k = 0; k < count; k++)
        spare[k] = j == count || (i < half && keys[i] <= keys[j]) ? keys[i++] : keys[j++];
    memcpy(keys, spare, count * sizeof *keys);
}

KEPT static void sort(unsigned *keys, unsigned *spare, int count)
{
    if (count < 2)
        return;
    int half = count / 2;
    sort(keys, spare, half);
    sort(keys + half, spare + half, count - half);
    merge(keys, spare, half, count);
}

KEPT static void fill_grid(int side)
{
    for (int i = 0; i < side; i++)     /* mark: grid_rows */
        for (int j = 0; j < side; j++) /* mark: grid_columns */
            grid[i][j] = churn(i * side + j, 200);
}

KEPT static void take_small_steps(int steps, int width)
{
    for (int step = 0; step < steps; step++) /* mark: small_steps */
        for (int j = 0; j < width; j++)      /* mark: small_step */
            grid[0][j] = churn(grid[0][j], 2);
}

int main(void)
{
    static unsigned keys[KEYS], spare[KEYS];
    independent_calls();
    chained_by_memory();
    chained_by_overwriting();
    chained_by_result();
    for (int i = 0; i < KEYS; i++)
        keys[i] = left = left * 1664525 + 1013904223;
    sort(keys, spare, KEYS);
    fill_grid(SIDE);
    take_small_steps(2000, 4);
    printf("%u %u\n", keys[KEYS / 2], grid[0][1]);
}

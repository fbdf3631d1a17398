/* Nearly all parallel: many passes of a stencil, each a short parallel loop. */
#include <stdio.h>

enum {
    SIDE = 300,
    PASSES = 2000,
};

static float first[SIDE][SIDE], second[SIDE][SIDE];

static void blur(float in[SIDE][SIDE], float out[SIDE][SIDE])
{
#pragma omp parallel for schedule(runtime)
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            out[y][x] = (4 * in[y][x] + in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1]) / 8;
}

int main(void)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            first[y][x] = second[y][x] = (float)(1 + (x * y) % 255);
    for (int pass = 0; pass < PASSES; pass++)
        blur(pass % 2 ? second : first, pass % 2 ? first : second);
    printf("%.3f\n", first[SIDE / 2][SIDE / 3]);
}

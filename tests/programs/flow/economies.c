/* Loops on which the tool saves time or memory, beside others whose dependences it must still find. */
#include "../program.h"

enum {
    STEPS = 30000,
    ROW = 8,
    BYTES = 1 << 20,
    FAR = 700000
};

static volatile unsigned states[2][20], seed, row[ROW + 3];
static volatile int row_length = ROW;

#define STIR(i) states[step % 2][i] = states[1 - step % 2][i] * 3 + 1
#define STIR_FOUR(i) STIR(i), STIR((i) + 1), STIR((i) + 2), STIR((i) + 3)

KEPT static void shift_row(int distance)
{
    for (int i = 0; i < row_length; i++) /* mark: inside_tangle */
        row[i + distance] = row[i] + 1;
}

/* Only at the very end, long after the middle loop has become tangled, do the other two carry anything of their own. */
KEPT static void tangle(int rounds, int steps)
{
    for (int round = 0; round < rounds; round++) { /* mark: around_tangle */
        for (int step = 0; step < steps; step++) { /* mark: tangled */
            STIR_FOUR(0), STIR_FOUR(4), STIR_FOUR(8), STIR_FOUR(12), STIR_FOUR(16);
            if (step == steps - 1 && round == 0)
                seed = 5;
            if (step % 1000 == 999)
                shift_row(step == steps - 1 && round == rounds - 1 && seed == 5 ? 3 : 0);
        }
    }
}

KEPT static void fill_bytes(volatile char *bytes, size_t count, size_t late)
{
    for (size_t i = 0; i < count; i++) /* mark: bytes */
        bytes[i] = (char)(i == late ? bytes[i - FAR] : 1);
}

int main(void)
{
    static char bytes[BYTES];
    tangle(row_length / 4, STEPS);
    fill_bytes(bytes, BYTES, BYTES - row_length);
    printf("%u %u %d\n", states[0][0], row[ROW], bytes[BYTES - 1]);
}

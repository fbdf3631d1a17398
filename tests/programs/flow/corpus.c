/* The inputs and outputs of the C corpus. */
#include "corpus.h"

static int random_below(int limit)
{
    static uint64_t state = 42;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)(state >> 33) % limit;
}

void *zeroed(int count, size_t size)
{
    void *block = calloc(count, size);
    CHECK(block);
    return block;
}

double *random_doubles(int count)
{
    double *values = zeroed(count, sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = 0.5 + random_below(100000) / 1e5;
    return values;
}

float *random_floats(int count)
{
    float *values = zeroed(count, sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = 0.5F + (float)random_below(100000) / 1e5F;
    return values;
}

int *random_ints(int count, int limit)
{
    int *values = zeroed(count, sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = random_below(limit);
    return values;
}

int *random_permutation(int count)
{
    int *values = zeroed(count, sizeof *values);
    for (int i = 0; i < count; i++) {
        int j = random_below(i + 1);
        values[i] = values[j];
        values[j] = i;
    }
    return values;
}

char *random_text(int length)
{
    char *text = zeroed(length + 1, 1);
    for (int i = 0; i < length; i++)
        text[i] = "etaoin shrdlu "[random_below(14)];
    return text;
}

void show_bytes(const void *data, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + ((const unsigned char *)data)[i];
    printf("%08x\n", sum);
}

void show_number(double number)
{
    printf("%.10g\n", number);
}

int main(void)
{
    run_stencils(203, 27);
    run_algebra(203, 27);
    run_sequences(203);
    run_structures(203);
}

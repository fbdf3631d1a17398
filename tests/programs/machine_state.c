/* Checks that registers and flags pass through calls untouched, on fresh threads, whose first hit of a probe takes
 * its slow path. */
#include "program.h"

#include <pthread.h>

enum {
    THREADS = 4,
    CALLS = 1024
};

/* Carry, parity, adjust, zero, sign, direction and overflow. */
#define FREE_FLAGS 0xcd5

typedef void Carrier(const void *in, void *out);

Carrier carry_general, carry_avx, carry_avx512;
bool is_below_500(int value);
void copy_backwards(char *last_to, const char *last_from, size_t size);

static void fill_with_noise(uint64_t *words, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        words[i] = seed ^ seed >> 32;
    }
}

static void check_general(int round)
{
    uint64_t in[16], out[16];
    fill_with_noise(in, COUNT_OF(in), round);
    in[0] &= FREE_FLAGS;
    carry_general(in, out);
    out[0] &= FREE_FLAGS;
    CHECK(out[0] == in[0]);
    CHECK(memcmp(in, out, sizeof in) == 0);
}

static void check_vectors(Carrier *carry, size_t size, int round)
{
    uint64_t in[264], out[264];
    fill_with_noise(in, COUNT_OF(in), round);
    carry(in, out);
    CHECK(memcmp(in, out, size) == 0);
}

static void check_avx(int round)
{
    check_vectors(carry_avx, 16 * 32, round);
}

static void check_avx512(int round)
{
    check_vectors(carry_avx512, 32 * 64 + 8 * 2, round);
}

static void check_flags(int round)
{
    CHECK(is_below_500(round) == (round < 500));
    char text[32] = "..........abcdef";
    copy_backwards(text + 17, text + 15, 6);
    CHECK(strcmp(text, "..........ababcdef") == 0);
}

static void *repeat(void *check)
{
    for (int round = 0; round < CALLS; round++)
        ((void (*)(int))check)(round);
    return NULL;
}

static void repeat_on_threads(void (*check)(int), const char *function)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, repeat, check) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    report_calls(function, THREADS * CALLS);
}

static void general(void)
{
    repeat_on_threads(check_general, "touches_nothing");
}

static void avx(void)
{
    repeat_on_threads(check_avx, "touches_nothing");
}

static void avx512(void)
{
    repeat_on_threads(check_avx512, "touches_nothing");
}

static void flags(void)
{
    repeat_on_threads(check_flags, "answers_in_carry");
    report_calls("copies_by_direction_flag", THREADS * CALLS);
    report_calls("copy_backwards", THREADS * CALLS);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(general), SCENARIO(avx), SCENARIO(avx512), SCENARIO(flags)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

/* Masked stores, gathers and scatters. Iterations meet in one lane, whose mask is on only with an argument. */
#include "../program.h"

typedef int Ints8 __attribute__((vector_size(32), aligned(4)));
typedef int Ints16 __attribute__((vector_size(64), aligned(4)));

#define AVX2 KEPT __attribute__((target("avx2")))
#define AVX512 KEPT __attribute__((target("avx512f,avx512bw")))

enum {
    ROUNDS = 20,
    FAR = 100,
};

static int cells[FAR + 16 * ROUNDS], results[ROUNDS];

AVX2 static void masked_words(int n, int meets)
{
    Ints8 mask = {-1, -1, -1, -1, -meets}, words;
    for (int i = 0; i < n; i++) { /* mark: masked_words */
        __asm__ volatile("vpmaskmovd (%1), %2, %0" : "=x"(words) : "r"(cells + 4 * i), "x"(mask) : "memory");
        words = words * words + 1;
        __asm__ volatile("vpmaskmovd %0, %2, (%1)" : : "x"(words), "r"(cells + 4 * i), "x"(mask) : "memory");
    }
}

AVX2 static void gather(int n, int meets)
{
    for (int i = 0; i < n; i++) { /* mark: gather */
        Ints8 index = (Ints8){FAR, FAR + 9, FAR + 3, FAR + 1, FAR + 7, FAR + 2, 0, FAR + 5} + i;
        Ints8 mask = {-1, -1, -1, -1, -1, -1, -meets, -1}, words = {0};
        __asm__ volatile("vpgatherdd %1, (%2,%3,4), %0"
                         : "+&x"(words), "+&x"(mask)
                         : "r"(cells), "x"(index)
                         : "memory");
        cells[i + 2] = words[0] * words[6] + 1;
    }
}

AVX512 static void masked_bytes(int n, int meets)
{
    uint64_t mask = 7 | meets << 9;
    for (int i = 0; i < n; i++) { /* mark: masked_bytes */
        Ints16 bytes;
        char *at = (char *)cells + 3 * i;
        __asm__ volatile("vmovdqu8 (%1), %0%{%2%}%{z%}" : "=v"(bytes) : "r"(at), "Yk"(mask) : "memory");
        bytes = bytes * bytes + 1;
        __asm__ volatile("vmovdqu8 %0, (%1)%{%2%}" : : "v"(bytes), "r"(at), "Yk"(mask) : "memory");
    }
}

AVX512 static void scatter(int n, int meets)
{
    Ints16 first = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 4 - FAR, 14, 15};
    Ints16 step = {16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 1, 16, 16};
    for (int i = 0; i < n; i++) { /* mark: vector_scatter */
        Ints16 index = first + step * i + FAR;
        uint16_t mask = 0xdfff | meets << 13;
        __asm__ volatile("vpscatterdd %2, (%1,%2,4)%{%0%}" : "+Yk"(mask) : "r"(cells), "v"(index) : "memory");
        results[i] = cells[i];
    }
}

int main(int argc, char **argv)
{
    if (__builtin_cpu_supports("avx2")) {
        masked_words(ROUNDS, argc > 1);
        gather(ROUNDS, argc > 1);
    }
    if (__builtin_cpu_supports("avx512bw")) {
        masked_bytes(ROUNDS, argc > 1);
        scatter(ROUNDS, argc > 1);
    }
    printf("%d %d %d\n", cells[9], cells[FAR + 20], results[ROUNDS - 1]);
}

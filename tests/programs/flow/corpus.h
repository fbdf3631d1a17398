/* Loops with known answers. A comment on a loop's line says what holds for the inputs that it gets here.
 * Sizes arrive at run time, and every result is printed, so that the compiler keeps the loops. */
#pragma once

#include "../program.h"

/* Each returns a new block. Doubles lie between 0.5 and 1.5, and integers from 0 to below the limit. */
double *random_doubles(int count);
float *random_floats(int count);
int *random_ints(int count, int limit);
int *random_permutation(int count);
char *random_text(int length);
void *zeroed(int count, size_t size);

/* Prints a checksum. */
void show_bytes(const void *data, size_t size);
#define SHOW(array, count) show_bytes(array, (size_t)(count) * sizeof *(array))
void show_number(double number);

/* A vector has `n` elements, and a matrix `m` rows and columns. */
void run_stencils(int n, int m);
void run_algebra(int n, int m);
void run_sequences(int n);
void run_structures(int n);

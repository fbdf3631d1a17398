/* What the compiler can't tell by itself of code that runs for every block and access. */
#pragma once

#define HOT static inline __attribute__((always_inline))
#define FLAT __attribute__((flatten))   /* with all that it calls inlined */
#define APART __attribute__((noinline)) /* so that its callers' usual case saves no registers */
#define RARE __attribute__((cold, noinline))
#define USUALLY(condition) __builtin_expect(!!(condition), true)
#define SELDOM(condition) __builtin_expect(!!(condition), false)

/* Ordinary C, built by each compiler at each level. It prints its results, for comparison with a native run. */
#include "program.h"

#include <complex.h>
#include <pthread.h>
#include <stdarg.h>

enum {
    CALLS = 1000,
    THREADS = 4
};

static volatile long sink;

KEPT long dense_switch(long selector, long value)
{
    switch (selector) {
    case 0:
        return value + 1;
    case 1:
        return value * 3;
    case 2:
        return -value;
    case 3:
        return value >> 1;
    case 4:
        sink = value;
        /* fall through */
    case 5:
        return value;
    case 6:
        return ~value;
    default:
        return 0;
    }
}

KEPT long computed_goto(const unsigned char *code, long value)
{
    static const void *const steps[] = {&&increment, &&twice, &&stop};
    goto *steps[*code++];
increment:
    value++;
    goto *steps[*code++];
twice:
    value *= 2;
    goto *steps[*code++];
stop:
    return value;
}

/* When optimised, its loop starts at its first byte. */
KEPT void counts_down(volatile long *counter)
{
    do
        *counter -= 1;
    while (*counter > 0);
}

KEPT long returns_early(const long *values, long count)
{
    if (!values)
        return -1;
    for (long i = 0; i < count; i++)
        if (values[i] % 7 == 0)
            return i;
    return count;
}

KEPT long tail_callee(long value)
{
    return value * 1001 + 17;
}

KEPT long tail_caller(long value)
{
    return value & 1 ? tail_callee(value + 2) : value;
}

KEPT long calls_pointer(long value, long (*callee)(long))
{
    return callee(value) + 1;
}

KEPT long tail_calls_pointer(long value, long (*callee)(long))
{
    return callee(value * 1001);
}

static long recursive_calls;

KEPT long recursive(long depth)
{
    recursive_calls++;
    long below = depth > 0 ? recursive(depth - 1) : 0;
    sink = below; /* keeps the recursion from becoming a loop */
    return below + depth;
}

static void control_flow(void)
{
    unsigned long sum = 0;
    for (long i = 0; i < CALLS; i++) {
        long values[] = {i + 1, i + 2, i + 3}, counter = 10;
        counts_down(&counter);
        sum = sum * 31 + dense_switch(i % 8, i) + computed_goto((const unsigned char[]){0, 1, i % 2, 2}, i);
        sum = sum * 31 + returns_early(i % 5 ? values : NULL, 3) + tail_caller(i) + recursive(i % 20);
        sum = sum * 31 + calls_pointer(i, tail_callee) + tail_calls_pointer(i, tail_callee) + counter;
    }
    printf("sum %lu\n", sum);
    static const char *const once_a_round[] = {"dense_switch", "computed_goto", "counts_down",       "returns_early",
                                               "tail_caller",  "calls_pointer", "tail_calls_pointer"};
    for (size_t i = 0; i < COUNT_OF(once_a_round); i++)
        report_calls(once_a_round[i], CALLS);
    report_calls("tail_callee", CALLS * 5 / 2);
    report_calls("recursive", recursive_calls);
}

/* GCC sees which registers this leaves alone (-fipa-ra), and its caller keeps values in them across the call. */
static __attribute__((noinline)) unsigned long known_leaf(unsigned long value)
{
    return value * 1001 + 3;
}

static void live_registers(void)
{
    unsigned long a = sink, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
    unsigned long g = a + 6, h = a + 7, j = a + 8, k = a + 9, l = a + 10, m = a + 11;
    for (int i = 0; i < CALLS; i++) {
        a += known_leaf(m);
        b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, j += h, k ^= j, l += k, m ^= l;
    }
    printf("%lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx\n", a, b, c, d, e, f, g, h, j, k, l, m);
    report_calls("known_leaf", CALLS);
}

KEPT double eight_doubles(double a, double b, double c, double d, double e, double f, double g, double h)
{
    return ((a - b) / c + d * e) / (f - g * h);
}

KEPT double complex complex_double(double a, double b)
{
    return __builtin_complex(a / b, a - b);
}

KEPT long double long_double(long double a, double b)
{
    return a / b;
}

KEPT long double complex complex_long_double(long double a, double b)
{
    return __builtin_complex(a / b, a * b);
}

/* The caller passes the number of vector arguments in al. */
KEPT double variadic(int count, ...)
{
    va_list terms;
    va_start(terms, count);
    double sum = 0;
    while (count-- > 0)
        sum = sum / 3 + va_arg(terms, double);
    va_end(terms);
    return sum;
}

static void *sum_floats(void *result)
{
    long double complex *sum = result;
    for (int i = 1; i <= CALLS; i++) {
        double x = i / 7.0;
        *sum += eight_doubles(x, 1.1, 2.2, 3.3, 4.4, 5.5, 6.6, -x) + complex_double(x, 0.3);
        *sum += long_double(x / 3.0L, 0.7) + complex_long_double(x / 11.0L, 0.9) + variadic(3, x, 0.1, -x);
    }
    return NULL;
}

static void floats(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        long double complex sum = 0;
        CHECK(pthread_create(&thread, NULL, sum_floats, &sum) == 0 && pthread_join(thread, NULL) == 0);
        printf("%La %La\n", creall(sum), cimagl(sum));
    }
    static const char *const functions[] = {"eight_doubles", "complex_double", "long_double", "complex_long_double",
                                            "variadic"};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        report_calls(functions[i], THREADS * CALLS);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(control_flow), SCENARIO(live_registers), SCENARIO(floats)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

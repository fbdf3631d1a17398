/* Recurrences, statistics, histograms and text. Many of the serial loops are one token away from a reduction. */
#include "corpus.h"

#include <ctype.h>
#include <math.h>

long grand_total;
int samples[100];

KEPT static long sum(int n, const int *a)
{
    long total = 0;
    for (int i = 0; i < n; i++) /* expect: reduction */
        total += a[i];
    return total;
}

static void record(int amount)
{
    grand_total += amount;
}

KEPT static void record_all(int n, const int *a)
{
    for (int i = 0; i < n; i++) /* expect: reduction */
        record(a[i] % 7);
}

KEPT static double product(int n, const double *a)
{
    double result = 1;
    for (int i = 0; i < n; i++) /* expect: reduction */
        result *= a[i];
    return result;
}

KEPT static int count_above(int n, const double *a, double limit)
{
    int count = 0;
    for (int i = 0; i < n; i++) /* expect: reduction */
        if (a[i] > limit)
            count++;
    return count;
}

KEPT static int range(int n, const int *a)
{
    int low = a[0], high = a[0];
    for (int i = 1; i < n; i++) { /* expect: reduction */
        if (a[i] < low)
            low = a[i];
        if (a[i] > high)
            high = a[i];
    }
    return high - low;
}

KEPT static unsigned used_bits(int n, const int *a)
{
    unsigned bits = 0;
    for (int i = 0; i < n; i++) /* expect: reduction */
        bits |= 1U << (a[i] % 32);
    return bits;
}

KEPT static double variance(int n, const double *a)
{
    double total = 0, squares = 0;
    for (int i = 0; i < n; i++) { /* expect: reduction */
        total += a[i];
        squares += a[i] * a[i];
    }
    return squares / n - total * total / n / n;
}

KEPT static double running_mean(int n, const double *a)
{
    double mean = 0;
    for (int i = 0; i < n; i++) /* expect: serial */
        mean += (a[i] - mean) / (i + 1);
    return mean;
}

KEPT static double compensated_sum(int n, const double *a)
{
    double total = 0, lost = 0;
    for (int i = 0; i < n; i++) { /* expect: serial */
        double term = a[i] - lost, next = total + term;
        lost = (next - total) - term;
        total = next;
    }
    return total;
}

KEPT static double horner(int n, const double *coefficient, double x)
{
    double value = 0;
    for (int i = n - 1; i >= 0; i--) /* expect: serial */
        value = value * x + coefficient[i];
    return value;
}

KEPT static int alternate(int n, const int *a)
{
    int value = 0;
    for (int i = 0; i < n; i++) /* expect: serial */
        value = a[i] - value;
    return value;
}

KEPT static int fill_up_to(int n, const int *a, int capacity)
{
    int load = 0;
    for (int i = 0; i < n; i++) /* expect: serial */
        if (load + a[i] <= capacity)
            load += a[i];
    return load;
}

KEPT static int best_run(int n, const int *a)
{
    int best = 0, run = 0;
    for (int i = 0; i < n; i++) { /* expect: serial */
        run += a[i] - 500;
        if (run < 0)
            run = 0;
        if (run > best)
            best = run;
    }
    return best;
}

KEPT static int count_records(int n, const int *a)
{
    int high = 0, records = 0;
    for (int i = 0; i < n; i++) { /* expect: serial */
        if (a[i] > high) {
            high = a[i];
            records++;
        }
    }
    return records;
}

KEPT static void running_maximum(int n, const int *a, int *out)
{
    int high = 0;
    for (int i = 0; i < n; i++) { /* expect: serial */
        high = a[i] > high ? a[i] : high;
        out[i] = high;
    }
}

KEPT static void fill_gaps(int n, int *a)
{
    int last = 0;
    for (int i = 0; i < n; i++) { /* expect: serial */
        if (a[i] % 3 == 0)
            last = a[i];
        a[i] = last;
    }
}

KEPT static unsigned fibonacci(int n)
{
    unsigned a = 0, b = 1;
    while (n-- > 0) { /* expect: serial */
        unsigned next = a + b;
        a = b;
        b = next;
    }
    return a;
}

KEPT static double square_root(double x)
{
    double guess = x;
    do {
        guess = 0.5 * (guess + x / guess);
    } while (fabs(guess * guess - x) > 1e-9); /* expect: serial */
    return guess;
}

KEPT static long collatz_steps(int n)
{
    long steps = 0;
    for (int start = 1; start < n; start++)                         /* expect: reduction */
        for (long x = start; x != 1; x = x % 2 ? 3 * x + 1 : x / 2) /* expect: serial */
            steps++;
    return steps;
}

KEPT static void histogram(int n, const int *a, int *bins)
{
    for (int i = 0; i < n; i++) /* expect: reduction */
        bins[a[i] % 16]++;
}

KEPT static void weighted_histogram(int n, const int *a, const double *weight, double *bins)
{
    for (int i = 0; i < n; i++) /* expect: reduction */
        bins[a[i] % 16] += weight[i];
}

KEPT static void number_within_bins(int n, const int *a, int *bins, int *ticket)
{
    for (int i = 0; i < n; i++) /* expect: serial */
        ticket[i] = bins[a[i] % 16]++;
}

KEPT static void decaying_histogram(int n, const int *a, const double *weight, double *bins)
{
    for (int i = 0; i < n; i++) /* expect: serial */
        bins[a[i] % 16] = 0.9 * bins[a[i] % 16] + weight[i];
}

KEPT static void clamp(int n, int *a, int limit)
{
    for (int i = 0; i < n; i++) /* expect: parallel */
        if (a[i] > limit)
            a[i] = limit;
}

KEPT static void tabulate(int n, double *out)
{
    for (int i = 0; i < n; i++) /* expect: parallel */
        out[i] = sin(0.1 * i) + log(i + 1.0);
}

KEPT static unsigned hash_text(const char *text, int length)
{
    unsigned hash = 2166136261U;
    for (int i = 0; i < length; i++) /* expect: serial */
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return hash;
}

KEPT static unsigned rotating_checksum(const char *text, int length)
{
    unsigned check = 0;
    for (int i = 0; i < length; i++) /* expect: serial */
        check = (check << 1 | check >> 31) ^ (unsigned char)text[i];
    return check;
}

KEPT static void print_hash(void)
{
    unsigned hash = 0;
    for (size_t i = 0; i < COUNT_OF(samples); i++) /* expect: serial */
        hash = hash * 31 + samples[i];
    printf("%u\n", hash);
    fflush(stdout);
}

KEPT static int count_words(const char *text, int length)
{
    int words = 0;
    bool in_word = false;
    for (int i = 0; i < length; i++) { /* expect: serial */
        if (text[i] == ' ') {
            in_word = false;
        } else if (!in_word) {
            in_word = true;
            words++;
        }
    }
    return words;
}

KEPT static void shout(char *text, int length)
{
    for (int i = 0; i < length; i++) /* expect: parallel */
        text[i] = (char)toupper((unsigned char)text[i]);
}

KEPT static double precise_sum(int n, const double *x)
{
    long double total = 0;
    for (int i = 0; i < n; i++) /* expect: reduction */
        total += x[i];
    return (double)total;
}

KEPT static double precise_decay(int n, const double *x)
{
    long double level = 0;
    for (int i = 0; i < n; i++) /* expect: serial */
        level = level * 0.5L + x[i];
    return (double)level;
}

double previous_reading;

KEPT static void take_differences(int n, const double *restrict readings, double *restrict changes)
{
    for (int i = 0; i < n; i++) { /* expect: serial */
        changes[i] = readings[i] - previous_reading;
        previous_reading = readings[i];
    }
}

KEPT static void number_on(int n, int *a)
{
    for (int i = 1; i < n; i++) /* expect: serial */
        a[i] = a[i - 1] + 1;
}

KEPT static void copy_and_look_back(int n, const int *restrict from, int *restrict a, int *restrict b)
{
    for (int i = 1; i < n; i++) { /* expect: serial */
        a[i] = from[i];
        b[i] += a[i - 1];
    }
}

KEPT static void halve_eight_back(int n, float *a)
{
    for (int i = 8; i < n; i++) /* expect: serial */
        a[i] = a[i - 8] * 0.5F + 1;
}

/* An optimiser makes the dependences of these hard to see. */
static void run_disguised(int n, const double *x)
{
    int *a = random_ints(n, 1000), *b = random_ints(n, 1000);
    float *floats = random_floats(n + 4);
    double *changes = zeroed(n, sizeof *changes);
    show_number(precise_sum(n, x) + precise_decay(n, x));
    take_differences(n, x, changes);
    SHOW(changes, n);
    number_on(n, a);
    copy_and_look_back(n, a, zeroed(n, sizeof *a), b);
    SHOW(b, n);
    halve_eight_back(n + 4, floats);
    SHOW(floats, n + 4);
}

static void run_statistics(int n, const int *a, const double *x)
{
    record_all(n, a);
    show_number((double)(sum(n, a) + grand_total + collatz_steps(n / 4)));
    show_number(product(n, x) + variance(n, x) + running_mean(n, x) + compensated_sum(n, x) + horner(n, x, 0.9));
    show_number(count_above(n, x, 1) + range(n, a) + alternate(n, a) + fill_up_to(n, a, 200 * n));
    show_number(best_run(n, a) + count_records(n, a) + square_root(n) + used_bits(n, a) + fibonacci(n));
}

static void run_histograms(int n, const int *a, const double *x)
{
    int *out = zeroed(n, sizeof *out), bins[16] = {0};
    double *weights = zeroed(n, sizeof *weights);
    histogram(n, a, bins);
    number_within_bins(n, a, bins, out);
    SHOW(out, n);
    tabulate(n, weights);
    weighted_histogram(n, a, x, weights);
    decaying_histogram(n, a, x, weights);
    SHOW(weights, n);
    running_maximum(n, a, out);
    SHOW(out, n);
}

void run_sequences(int n)
{
    int *a = random_ints(n, 1000);
    double *x = random_doubles(n);
    run_statistics(n, a, x);
    run_histograms(n, a, x);
    run_disguised(n, x);
    fill_gaps(n, a);
    clamp(n, a, 700);
    SHOW(a, n);
    memcpy(samples, a, sizeof samples);
    print_hash();
    char *text = random_text(n);
    shout(text, n);
    show_number(hash_text(text, n) + rotating_checksum(text, n) + count_words(text, n));
}

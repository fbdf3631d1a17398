/* Stencils, filters and tables of dynamic programming. */
#include "corpus.h"

#include <math.h>

KEPT static void smooth(int n, const double *in, double *out)
{
    for (int i = 1; i < n - 1; i++) /* expect: parallel */
        out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;
}

KEPT static void smooth_in_place(int n, double *a)
{
    for (int i = 1; i < n - 1; i++) /* expect: serial */
        a[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
}

KEPT static void differences_in_place(int n, double *a)
{
    for (int i = 0; i < n - 1; i++) /* expect: serial */
        a[i] = a[i + 1] - a[i];
}

KEPT static void relax_odd_points(int n, double *a)
{
    for (int i = 1; i < n - 1; i += 2) /* expect: parallel */
        a[i] = 0.5 * (a[i - 1] + a[i + 1]);
}

KEPT static void diffuse(int m, int steps, double *u, double *next)
{
    for (int t = 0; t < steps; t++) {         /* expect: serial */
        for (int i = 1; i < m - 1; i++) {     /* expect: parallel */
            for (int j = 1; j < m - 1; j++) { /* expect: parallel */
                int at = i * m + j;
                next[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - m] + u[at + m]);
            }
        }
        double *old = u;
        u = next;
        next = old;
    }
}

KEPT static void gauss_seidel(int m, double u[m][m])
{
    for (int i = 1; i < m - 1; i++)     /* expect: serial */
        for (int j = 1; j < m - 1; j++) /* expect: serial */
            u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
}

KEPT static void sweep_down(int m, double u[m][m])
{
    for (int i = 1; i < m; i++)     /* expect: serial */
        for (int j = 1; j < m; j++) /* expect: parallel */
            u[i][j] = 0.3 * u[i][j] + 0.6 * u[i - 1][j - 1];
}

KEPT static void sweep_across(int m, double u[m][m])
{
    for (int i = 0; i < m; i++)     /* expect: parallel */
        for (int j = 1; j < m; j++) /* expect: serial */
            u[i][j] += 0.5 * u[i][j - 1];
}

KEPT static double update_and_measure(int n, const double *u, double *next)
{
    double change = 0;
    for (int i = 1; i < n - 1; i++) { /* expect: reduction */
        next[i] = 0.5 * (u[i - 1] + u[i + 1]);
        if (fabs(next[i] - u[i]) > change)
            change = fabs(next[i] - u[i]);
    }
    return change;
}

KEPT static void convolve(int n, int taps, const float *signal, const float *kernel, float *out)
{
    for (int i = 0; i + taps <= n; i++) { /* expect: parallel */
        float sum = 0;
        for (int k = 0; k < taps; k++) /* expect: reduction */
            sum += signal[i + k] * kernel[k];
        out[i] = sum;
    }
}

KEPT static void echo(int n, int delay, float *signal)
{
    for (int i = delay; i < n; i++) /* expect: serial */
        signal[i] += 0.5F * signal[i - delay];
}

KEPT static void moving_sum(int n, int width, const int *in, int *out)
{
    int window = 0;
    for (int i = width; i < n; i++) { /* expect: serial */
        window += in[i] - in[i - width];
        out[i] = window;
    }
}

KEPT static void spread_to_neighbours(int n, const double *load, double *node)
{
    for (int i = 0; i < n - 1; i++) { /* expect: serial */
        node[i] += load[i];
        node[i + 1] *= load[i];
    }
}

static int smallest(int a, int b, int c)
{
    int least = a < b ? a : b;
    return least < c ? least : c;
}

KEPT static int edit_distance(int m, const char *from, const char *to, int d[m][m])
{
    for (int i = 0; i < m; i++) /* expect: parallel */
        d[i][0] = i;
    for (int j = 0; j < m; j++) /* expect: parallel */
        d[0][j] = j;
    for (int i = 1; i < m; i++)     /* expect: serial */
        for (int j = 1; j < m; j++) /* expect: serial */
            d[i][j] = smallest(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (from[i] != to[j]));
    return d[m - 1][m - 1];
}

KEPT static void knapsack(int items, int capacity, const int *weight, const int *value, int *best)
{
    for (int item = 0; item < items; item++) {              /* expect: serial */
        for (int w = capacity - 1; w > weight[item]; w--) { /* expect: serial */
            int with = best[w - weight[item] - 1] + value[item];
            if (with > best[w])
                best[w] = with;
        }
    }
}

KEPT static void mandelbrot(int m, int *image)
{
    for (int pixel = 0; pixel < m * m; pixel++) { /* expect: parallel */
        int row = pixel / m, column = pixel % m, steps = 0;
        double re = 3.0 * column / m - 2, im = 2.0 * row / m - 1, x = 0, y = 0;
        while (x * x + y * y < 4 && steps < 20) { /* expect: serial */
            double next_x = x * x - y * y + re;
            y = 2 * x * y + im;
            x = next_x;
            steps++;
        }
        image[pixel] = steps;
    }
}

static void run_lines(int n, int m)
{
    double *a = random_doubles(n), *b = random_doubles(n);
    smooth(n, a, b);
    smooth_in_place(n, b);
    differences_in_place(n, b);
    relax_odd_points(n, b);
    spread_to_neighbours(n, a, b);
    SHOW(b, n);
    show_number(update_and_measure(n, a, b));
    float *filtered = random_floats(n);
    convolve(n, m, random_floats(n), random_floats(m), filtered);
    echo(n, m - 7, filtered);
    SHOW(filtered, n);
    int *sums = zeroed(n, sizeof *sums);
    moving_sum(n, m, random_ints(n, 100), sums);
    SHOW(sums, n);
}

void run_stencils(int n, int m)
{
    run_lines(n, m);
    void *grid = random_doubles(m * m);
    diffuse(m, m / 5, grid, random_doubles(m * m));
    gauss_seidel(m, grid);
    sweep_down(m, grid);
    sweep_across(m, grid);
    SHOW((double *)grid, m * m);
    show_number(edit_distance(m, random_text(m), random_text(m), zeroed(m * m, sizeof(int))));
    int *table = zeroed(m * m, sizeof *table);
    knapsack(m, n, random_ints(m, 30), random_ints(m, 100), table);
    SHOW(table, n);
    mandelbrot(m, table);
    SHOW(table, m * m);
}

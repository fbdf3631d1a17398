/* Dense and sparse linear algebra, and particles. */
#include "corpus.h"

#include <math.h>

typedef struct {
    int rows;
    int *start, *column;
    double *value;
} Sparse;

typedef struct {
    double x, y, vx, vy;
} Particle;

KEPT static void axpy(int n, double alpha, const double *x, double *y)
{
    for (int i = 0; i < n; i++) /* expect: parallel */
        y[i] += alpha * x[i];
}

KEPT static double dot(int n, const double *x, const double *y)
{
    double sum = 0;
    for (int i = 0; i < n; i++) /* expect: reduction */
        sum += x[i] * y[i];
    return sum;
}

KEPT static void add_squares(int n, const double *x, double *square_sum)
{
    for (int i = 0; i < n; i++) /* expect: reduction */
        *square_sum += x[i] * x[i];
}

KEPT static void divide_by_middle(int n, double *x)
{
    for (int i = 0; i < n; i++) /* expect: serial */
        x[i] = x[i] / x[n / 2];
}

KEPT static void multiply_vector(int m, double a[m][m], const double *x, double *y)
{
    for (int i = 0; i < m; i++) { /* expect: parallel */
        y[i] = 0;
        for (int j = 0; j < m; j++) /* expect: reduction */
            y[i] += a[i][j] * x[j];
    }
}

KEPT static void add_columns(int m, double a[m][m], double *sums)
{
    for (int i = 0; i < m; i++)     /* expect: reduction */
        for (int j = 0; j < m; j++) /* expect: parallel */
            sums[j] += a[i][j];
}

KEPT static void multiply(int m, const double *a, const double *b, double *c)
{
    for (int i = 0; i < m; i++) {     /* expect: parallel */
        for (int j = 0; j < m; j++) { /* expect: parallel */
            double sum = 0;
            for (int k = 0; k < m; k++) /* expect: reduction */
                sum += a[i * m + k] * b[k * m + j];
            c[i * m + j] = sum;
        }
    }
}

KEPT static void transpose_in_place(int m, double a[m][m])
{
    for (int i = 0; i < m; i++) {     /* expect: parallel */
        for (int j = 0; j < i; j++) { /* expect: parallel */
            double held = a[i][j];
            a[i][j] = a[j][i];
            a[j][i] = held;
        }
    }
}

KEPT static void factorise(int m, double a[m][m])
{
    for (int k = 0; k < m; k++) {         /* expect: serial */
        for (int i = k + 1; i < m; i++) { /* expect: parallel */
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < m; j++) /* expect: parallel */
                a[i][j] -= a[i][k] * a[k][j];
        }
    }
}

KEPT static void substitute_forward(int m, double l[m][m], double *x)
{
    for (int i = 0; i < m; i++) { /* expect: serial */
        double rest = x[i];
        for (int j = 0; j < i; j++) /* expect: reduction */
            rest -= l[i][j] * x[j];
        x[i] = rest / l[i][i];
    }
}

KEPT static int find_pivot(int m, double a[m][m])
{
    int pivot = 0;
    double largest = 0;
    for (int i = 0; i < m; i++) { /* expect: reduction */
        if (fabs(a[i][0]) > largest) {
            largest = fabs(a[i][0]);
            pivot = i;
        }
    }
    return pivot;
}

KEPT static void sparse_multiply(const Sparse *a, const double *x, double *y)
{
    for (int row = 0; row < a->rows; row++) { /* expect: parallel */
        double sum = 0;
        for (int k = a->start[row]; k < a->start[row + 1]; k++) /* expect: reduction */
            sum += a->value[k] * x[a->column[k]];
        y[row] = sum;
    }
}

KEPT static void sparse_multiply_transposed(const Sparse *a, const double *x, double *y)
{
    for (int row = 0; row < a->rows; row++)                     /* expect: reduction */
        for (int k = a->start[row]; k < a->start[row + 1]; k++) /* expect: parallel */
            y[a->column[k]] += a->value[k] * x[row];
}

KEPT static void sparse_relax(const Sparse *a, double *x)
{
    for (int row = 0; row < a->rows; row++) { /* expect: serial */
        double sum = 0;
        for (int k = a->start[row]; k < a->start[row + 1]; k++) /* expect: reduction */
            sum += a->value[k] * x[a->column[k]];
        x[row] += 0.01 * sum;
    }
}

KEPT static void accelerate(int n, Particle *p)
{
    for (int i = 0; i < n; i++) { /* expect: parallel */
        double ax = 0, ay = 0;
        for (int j = 0; j < n; j++) { /* expect: reduction */
            double dx = p[j].x - p[i].x, dy = p[j].y - p[i].y;
            double distance = sqrt(dx * dx + dy * dy + 0.01);
            ax += dx / distance;
            ay += dy / distance;
        }
        p[i].vx += ax;
        p[i].vy += ay;
    }
}

KEPT static void drift(Particle *first, const Particle *end, double dt)
{
    for (Particle *p = first; p < end; p++) { /* expect: parallel */
        p->x += dt * p->vx;
        p->y += dt * p->vy;
    }
}

KEPT static void follow_leader(int n, Particle *p)
{
    for (int i = 1; i < n; i++) /* expect: serial */
        p[i].vx = 0.5 * (p[i].vx + p[i - 1].vx);
}

static double integrand(double x)
{
    return exp(-x * x) * cos(x);
}

KEPT static double integrate(int n, double width)
{
    double area = 0;
    for (int i = 0; i < n; i++) /* expect: reduction */
        area += width * integrand((i + 0.5) * width);
    return area;
}

/* No column comes twice in a row. */
static Sparse random_sparse(int rows, int per_row)
{
    int count = rows * per_row;
    Sparse a = {rows, zeroed(rows + 1, sizeof(int)), zeroed(count, sizeof(int)), random_doubles(count)};
    for (int row = 0; row < rows; row++) {
        memcpy(a.column + a.start[row], random_permutation(rows), per_row * sizeof(int));
        a.start[row + 1] = a.start[row] + per_row - row % 4;
    }
    return a;
}

static void run_dense(int m)
{
    void *a = random_doubles(m * m), *c = random_doubles(m * m);
    double *y = random_doubles(m);
    multiply_vector(m, a, random_doubles(m), y);
    add_columns(m, a, y);
    multiply(m, a, random_doubles(m * m), c);
    transpose_in_place(m, c);
    show_number(find_pivot(m, c));
    factorise(m, c);
    substitute_forward(m, c, y);
    SHOW(y, m);
}

void run_algebra(int n, int m)
{
    double *x = random_doubles(n), *y = random_doubles(n), total = 0;
    axpy(n, 0.3, x, y);
    divide_by_middle(n, y);
    add_squares(n, y, &total);
    show_number(total + dot(n, x, y) + integrate(n, 0.01));
    run_dense(m);
    Sparse sparse = random_sparse(2 * m, m - 4);
    sparse_multiply(&sparse, x, y);
    sparse_multiply_transposed(&sparse, x, y);
    sparse_relax(&sparse, y);
    SHOW(y, n);
    Particle *particles = (Particle *)random_doubles(4 * m);
    accelerate(m, particles);
    follow_leader(m, particles);
    drift(particles, particles + m, 0.1);
    SHOW(particles, m);
}

// Loops with known answers in C++: containers, iterators, members, lambdas and virtual calls. See corpus.h.
#include <cstdio>
#include <forward_list>
#include <vector>

#define KEPT __attribute__((noipa))

using Vector = std::vector<double>;

class Generator
{
  public:
    double next()
    {
        state = state * 1664525 + 1013904223;
        return 0.5 + (state >> 8) / 16777216.0;
    }

  private:
    unsigned state = 1;
};

class Matrix
{
  public:
    explicit Matrix(size_t size) : size(size), cells(size * size)
    {
    }
    double &operator()(size_t row, size_t column)
    {
        return cells[row * size + column];
    }
    size_t size;
    Vector cells;
};

struct Point {
    double x, y;
    Point &operator+=(const Point &other)
    {
        x += other.x;
        y += other.y;
        return *this;
    }
};

struct Filter {
    virtual double apply(double x) = 0;
};

struct Gain : Filter {
    double factor = 1.5;
    double apply(double x) override
    {
        return factor * x;
    }
};

struct LowPass : Filter {
    double level = 0;
    double apply(double x) override
    {
        return level = 0.9 * level + 0.1 * x;
    }
};

struct Account {
    double balance = 0;
    KEPT void deposit(const Vector &amounts)
    {
        for (double amount : amounts) // expect: reduction
            balance += amount;
    }
    KEPT void deposit_with_interest(const Vector &amounts)
    {
        for (double amount : amounts) // expect: serial
            balance += amount + 0.01 * balance;
    }
};

KEPT static void randomise(Vector &values, Generator &generator)
{
    for (double &value : values) // expect: serial
        value = generator.next();
}

KEPT static void scale(Vector &values, double factor)
{
    for (auto &value : values) // expect: parallel
        value *= factor;
}

KEPT static double total(const Vector &values)
{
    double sum = 0;
    for (auto it = values.begin(); it != values.end(); ++it) // expect: reduction
        sum += *it;
    return sum;
}

KEPT static double largest(const Vector &values)
{
    double best = values[0];
    for (size_t i = 1; i < values.size(); i++) // expect: reduction
        best = std::max(best, values[i]);
    return best;
}

KEPT static Point centre(const Vector &x, const Vector &y)
{
    Point sum{0, 0};
    for (size_t i = 0; i < x.size(); i++) // expect: reduction
        sum += Point{x[i], y[i]};
    return sum;
}

KEPT static void accumulate(Vector &values)
{
    for (size_t i = 1; i < values.size(); i++) // expect: serial
        values[i] += values[i - 1];
}

KEPT static void rotate_by_swaps(Vector &values)
{
    for (size_t i = 0; i + 1 < values.size(); i++) // expect: serial
        std::swap(values[i], values[i + 1]);
}

KEPT static Vector squares(const Vector &values)
{
    Vector result;
    for (double value : values)          // expect: serial
        result.push_back(value * value); // mark: push_back
    return result;
}

KEPT static void blend(Vector &out, const Vector &in, double weight)
{
    auto mix = [&](size_t i) { return weight * in.at(i) + (1 - weight) * out[i]; };
    for (size_t i = 0; i < out.size(); i++) // expect: parallel
        out[i] = mix(i);
}

KEPT static void amplify(Vector &values, Filter &stateless)
{
    for (double &value : values) // expect: parallel
        value = stateless.apply(value);
}

KEPT static void soften(Vector &values, Filter &stateful)
{
    for (double &value : values) // expect: serial
        value = stateful.apply(value);
}

KEPT static void multiply(Matrix &a, Matrix &b, Matrix &c)
{
    for (size_t i = 0; i < a.size; i++)         // expect: parallel
        for (size_t k = 0; k < a.size; k++)     // expect: reduction
            for (size_t j = 0; j < a.size; j++) // expect: parallel
                c(i, j) += a(i, k) * b(k, j);
}

KEPT static void square_rows(Matrix &a)
{
    for (size_t i = 0; i < a.size; i++) { // expect: parallel
        Vector row(a.size);
        for (size_t j = 0; j < a.size; j++) // expect: parallel
            row[j] = a(i, j) * a(i, j);
        a(i, i) = total(row);
    }
}

KEPT static void bin(const Vector &values, Vector &bins)
{
    for (double value : values) // expect: reduction
        bins[static_cast<size_t>(value * 10)] += 1;
}

KEPT static double list_total(const std::forward_list<double> &list)
{
    double sum = 0;
    for (double value : list) // expect: serial
        sum += value;
    return sum;
}

KEPT static void run(size_t n, size_t m)
{
    Generator generator;
    Vector x(n), y(n);
    Matrix a(m), b(m), c(m);
    for (Vector *values : {&x, &y, &a.cells, &b.cells})
        randomise(*values, generator);
    bin(x, y);
    scale(y, 0.5);
    blend(y, squares(x), 0.3);
    rotate_by_swaps(y);
    Gain gain;
    LowPass low_pass;
    amplify(y, gain);
    soften(y, low_pass);
    accumulate(y);
    multiply(a, b, c);
    square_rows(c);
    Account account;
    account.deposit(x);
    account.deposit_with_interest(y);
    Point point = centre(x, y);
    printf("%g %g %g %g %g %g\n", total(c.cells), largest(x), point.x, point.y, account.balance,
           list_total({x.begin(), x.end()}));
}

int main()
{
    run(103, 19);
}

/* Branches, a switch, function pointers and a nest across calls, with the program's own counts of each. */
#include "../program.h"

enum {
    CASES = 6
};

static long calls[CASES], pointed[3], odd_count, cell_count, row_count, longest_row, halvings;

#define COUNTER(name, counter)                                                                                         \
    KEPT static void name(void)                                                                                        \
    {                                                                                                                  \
        (counter)++;                                                                                                   \
    }

COUNTER(case_0, calls[0])
COUNTER(case_1, calls[1])
COUNTER(case_2, calls[2])
COUNTER(case_3, calls[3])
COUNTER(case_4, calls[4])
COUNTER(case_5, calls[5])
COUNTER(pointed_0, pointed[0])
COUNTER(pointed_1, pointed[1])
COUNTER(pointed_2, pointed[2])
COUNTER(on_odd, odd_count)
COUNTER(on_cell, cell_count)
COUNTER(on_halving, halvings)

/* Its calls are tail calls when it is optimised. */
KEPT static void choose(int which)
{
    switch (which) {
    case 0:
        return case_0();
    case 1:
        return case_1();
    case 2:
        return case_2();
    case 3:
        return case_3();
    case 4:
        return case_4();
    case 5:
        return case_5();
    }
}

KEPT static void dispatch(int rounds)
{
    static void (*const targets[])(void) = {pointed_0, pointed_1, pointed_2};
    unsigned state = 7;
    for (int i = 0; i < rounds; i++) { /* mark: dispatch */
        state = state * 1664525 + 1013904223;
        choose((int)(state >> 8) % CASES);
        targets[(state >> 16) % 3]();
        if (state >> 24 & 1)
            on_odd();
    }
}

KEPT static void visit_row(int length)
{
    row_count++;
    longest_row = length > longest_row ? length : longest_row;
    for (int i = 0; i < length; i++) /* mark: cells */
        on_cell();
}

KEPT static void visit_rows(int rows)
{
    int row = 0;
    while (row < rows) /* mark: rows */
        visit_row(row++ * 7 % 31 + 1);
}

KEPT static void halve(int number)
{
    do {
        on_halving();
        number /= 2;
    } while (number); /* mark: halvings */
}

KEPT static void visit_pages(int pages)
{
    for (int page = 0; page < pages; page++) /* mark: pages */
        visit_rows(20 + page);
}

int main(void)
{
    dispatch(1000);
    visit_pages(9);
    halve(100000);
    for (int i = 0; i < CASES; i++)
        printf("cases case_%d %ld\n", i, calls[i]);
    for (int i = 0; i < 3; i++)
        printf("pointers pointed_%d %ld\n", i, pointed[i]);
    report_calls("on_odd", odd_count);
    printf("iterations cells %ld\niterations rows %ld\niterations halvings %ld\n", cell_count, row_count, halvings);
    printf("longest row %ld\n", longest_row);
}

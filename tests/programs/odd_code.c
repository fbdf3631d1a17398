/* Calls the functions of odd_code.S and checks each result. */
#include "program.h"

enum {
    CALLS = 1000
};

typedef int Unary(int);

Unary loops_to_offset_3, loops_from_afar, shared_body, enters_shared_body, uses_private_routine;
Unary close_switch, close_goto, close_arithmetic, table_inside, table_outside, table_owner, table_reader;
Unary tight_1, tight_2, tight_3, tight_4, tight_neighbour, calls_directly_at_once;
Unary nop_padded_1, nop_padded_2, nop_padded_3, nop_padded_4, nop_padded_neighbour;
Unary trap_padded_1, trap_padded_2, trap_padded_3, trap_padded_4, trap_padded_neighbour;
int loops_to_offset_0(int turns, int sum);
int calls_pointer_at_once(int argument, Unary *callee);

/* Checks a condition on `i` CALLS times. The condition calls the function once. */
#define EXERCISE(function, condition)                                                                                  \
    do {                                                                                                               \
        for (int i = 0; i < CALLS; i++)                                                                                \
            CHECK(condition);                                                                                          \
        report_calls(#function, CALLS);                                                                                \
    } while (0)

static void loops(void)
{
    EXERCISE(loops_to_offset_3, loops_to_offset_3(1000) == 2000);
    EXERCISE(loops_to_offset_0, loops_to_offset_0(1000, i) == 2000 + i);
    EXERCISE(loops_from_afar, loops_from_afar(10) == 1000);
}

static void side_entry(void)
{
    EXERCISE(shared_body, shared_body(i) == i + 1000 && enters_shared_body(i) == i + 1007);
}

#define EXERCISE_TINY(prefix)                                                                                          \
    EXERCISE(prefix##_1, (prefix##_1(i), prefix##_neighbour(i) == i + 1000));                                          \
    EXERCISE(prefix##_2, prefix##_2(i) == i);                                                                          \
    EXERCISE(prefix##_3, prefix##_3(i) == i);                                                                          \
    EXERCISE(prefix##_4, prefix##_4(i) == i + 1)

static void tiny_tight(void)
{
    EXERCISE_TINY(tight);
}

static void tiny_padded(void)
{
    EXERCISE_TINY(nop_padded);
    EXERCISE_TINY(trap_padded);
}

static const int case_results[] = {10, 11, 6, 2, 0};

static void close_table_targets(void)
{
    EXERCISE(close_switch, close_switch(i % 5) == case_results[i % 5]);
    EXERCISE(close_goto, close_goto(i % 5) == case_results[i % 5]);
}

static void close_computed_targets(void)
{
    EXERCISE(close_arithmetic, close_arithmetic(i % 5) == case_results[i % 5]);
}

static void tables_in_code(void)
{
    EXERCISE(table_inside, table_inside(i % 9) == (i % 9 < 8 ? 0x90 : 0));
    EXERCISE(table_outside, table_outside(i % 9) == (i % 9 < 8 ? 0xcc : 0));
    EXERCISE(table_owner, table_owner(i) == i && table_reader(i % 8) == 0x90);
}

static void private_convention(void)
{
    EXERCISE(private_routine, uses_private_routine(i) == i + 100);
}

static void early_calls(void)
{
    EXERCISE(calls_pointer_at_once, calls_pointer_at_once(i, tight_neighbour) == i + 1000);
    EXERCISE(calls_directly_at_once, calls_directly_at_once(i) == i + 1000);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(loops),          SCENARIO(side_entry),          SCENARIO(tiny_tight),
        SCENARIO(tiny_padded),    SCENARIO(close_table_targets), SCENARIO(close_computed_targets),
        SCENARIO(tables_in_code), SCENARIO(private_convention),  SCENARIO(early_calls),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

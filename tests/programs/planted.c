/* Steady workloads with known bottlenecks, or with none. Usage: planted SCENARIO [CPU_MS]
 * Each prints a line "bottleneck NAME SHARE" for every function that a diagnosis should name. The share is the
 * planted one, which holds to a few points. Built without tail calls, so every caller has a frame. */
#include "program.h"

static long duration_ms = 1000;

/* Sixteen functions named PREFIX0 to PREFIXf, and a call of each. */
/* clang-format off */
#define SIXTEEN(apply, ...)                                                                                            \
    apply(0, __VA_ARGS__) apply(1, __VA_ARGS__) apply(2, __VA_ARGS__) apply(3, __VA_ARGS__)                            \
    apply(4, __VA_ARGS__) apply(5, __VA_ARGS__) apply(6, __VA_ARGS__) apply(7, __VA_ARGS__)                            \
    apply(8, __VA_ARGS__) apply(9, __VA_ARGS__) apply(a, __VA_ARGS__) apply(b, __VA_ARGS__)                            \
    apply(c, __VA_ARGS__) apply(d, __VA_ARGS__) apply(e, __VA_ARGS__) apply(f, __VA_ARGS__)
#define DEFINE_ONE(digit, prefix, body) KEPT void prefix##digit(void) { body; }
#define CALL_ONE(digit, prefix) prefix##digit();
#define DEFINE_SIXTEEN(prefix, body) SIXTEEN(DEFINE_ONE, prefix, body)
#define CALL_SIXTEEN(prefix) SIXTEEN(CALL_ONE, prefix)
/* clang-format on */

/* The work of one small function. Shares below are counted in these. */
enum {
    UNIT = 20000
};

DEFINE_SIXTEEN(chore_, spin(UNIT))
DEFINE_SIXTEEN(errand_, spin(UNIT))

static void report_bottleneck(const char *function, double share)
{
    printf("bottleneck %s %.2f\n", function, share);
}

static void report_rate(const char *function, long calls)
{
    printf("calls_per_cpu_s %s %.0f\n", function, calls * 1e9 / thread_cpu_ns());
}

/* Each call waits for the one before, as the turns of one spin do. */
KEPT long cheap_call(long value)
{
    for (int turn = 0; turn < 100; turn++)
        __asm__ volatile("imul %0, %0" : "+r"(value));
    return value;
}

KEPT void many_cheap(void)
{
    long calls = 0, value = 3;
    FOR_CPU_MS (duration_ms) {
        for (int i = 0; i < 24 * UNIT / 100; i++, calls++)
            value = cheap_call(value);
        CALL_SIXTEEN(chore_)
    }
    report_bottleneck("cheap_call", 0.6);
    report_rate("cheap_call", calls);
}

KEPT void dear_call(void)
{
    spin(240 * UNIT);
}

KEPT void few_dear(void)
{
    long calls = 0;
    FOR_CPU_MS (duration_ms) {
        dear_call();
        calls++;
        for (int i = 0; i < 10; i++) {
            CALL_SIXTEEN(chore_)
        }
    }
    report_bottleneck("dear_call", 0.6);
    report_rate("dear_call", calls);
}

KEPT void shared_helper(void)
{
    spin(UNIT);
}

KEPT void second_helper(void)
{
    spin(UNIT);
}

DEFINE_SIXTEEN(client_, spin(UNIT); shared_helper())
DEFINE_SIXTEEN(greedy_client_, spin(UNIT); shared_helper(); second_helper())

/* No caller of the helper has more than a sixteenth of the time. */
KEPT void split(void)
{
    FOR_CPU_MS (duration_ms) {
        CALL_SIXTEEN(client_)
    }
    report_bottleneck("shared_helper", 0.5);
}

KEPT void split_twice(void)
{
    FOR_CPU_MS (duration_ms) {
        CALL_SIXTEEN(greedy_client_)
    }
    report_bottleneck("shared_helper", 1 / 3.0);
    report_bottleneck("second_helper", 1 / 3.0);
}

KEPT void open_hog(void)
{
    spin(16 * UNIT);
}

KEPT void split_beside_hog(void)
{
    FOR_CPU_MS (duration_ms) {
        CALL_SIXTEEN(client_)
        open_hog();
    }
    report_bottleneck("shared_helper", 1 / 3.0);
    report_bottleneck("open_hog", 1 / 3.0);
}

KEPT void at_the_bottom(void)
{
    spin(24 * UNIT);
}

/* A chain of 400 distinct functions, from level_000 down to level_399. */
/* clang-format off */
#define LINK(name, next) KEPT void name(void) { next(); }
#define TEN_LINKS(name, next)                                                                                          \
    LINK(name##9, next) LINK(name##8, name##9) LINK(name##7, name##8) LINK(name##6, name##7) LINK(name##5, name##6)    \
    LINK(name##4, name##5) LINK(name##3, name##4) LINK(name##2, name##3) LINK(name##1, name##2) LINK(name##0, name##1)
#define HUNDRED_LINKS(name, next)                                                                                      \
    TEN_LINKS(name##9, next) TEN_LINKS(name##8, name##90) TEN_LINKS(name##7, name##80) TEN_LINKS(name##6, name##70)    \
    TEN_LINKS(name##5, name##60) TEN_LINKS(name##4, name##50) TEN_LINKS(name##3, name##40)                             \
    TEN_LINKS(name##2, name##30) TEN_LINKS(name##1, name##20) TEN_LINKS(name##0, name##10)

HUNDRED_LINKS(level_3, at_the_bottom)
HUNDRED_LINKS(level_2, level_300)
HUNDRED_LINKS(level_1, level_200)
HUNDRED_LINKS(level_0, level_100)
/* clang-format on */

KEPT void buried(void)
{
    FOR_CPU_MS (duration_ms) {
        level_000();
        CALL_SIXTEEN(chore_)
    }
    report_bottleneck("at_the_bottom", 0.6);
}

KEPT void flat(void)
{
    FOR_CPU_MS (duration_ms) {
        CALL_SIXTEEN(chore_)
        CALL_SIXTEEN(errand_)
    }
}

/* Sixteen functions of 6% each, which is close enough to the threshold to tempt a hasty verdict. */
KEPT void flat_near_threshold(void)
{
    FOR_CPU_MS (duration_ms) {
        CALL_SIXTEEN(chore_)
    }
}

DEFINE_SIXTEEN(brief_, spin(100))
DEFINE_SIXTEEN(fleeting_, spin(100))

/* Calls so short that a probe's own cost could make a bottleneck of one. */
KEPT void flat_short_calls(void)
{
    FOR_CPU_MS (duration_ms) {
        for (int i = 0; i < 200; i++) {
            CALL_SIXTEEN(brief_)
            CALL_SIXTEEN(fleeting_)
        }
    }
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(many_cheap),       SCENARIO(few_dear), SCENARIO(split), SCENARIO(split_twice),
        SCENARIO(split_beside_hog), SCENARIO(buried),   SCENARIO(flat),  SCENARIO(flat_near_threshold),
        SCENARIO(flat_short_calls),
    };
    if (argc > 2)
        duration_ms = atol(argv[2]);
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}

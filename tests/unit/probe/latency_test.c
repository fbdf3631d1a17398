#include "base/scoped.h"
#include "probe/latency.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void quantiles_agree_with_the_sorted_times(G_GNUC_UNUSED void **state)
{
    enum {
        CALLS = 20000
    };
    static double times_ns[CALLS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Latency *latency = latency_new();
    for (int i = 0; i < CALLS; i++) {
        times_ns[i] = pow(10, g_rand_double_range(random, 0.5, 10));
        latency_add(latency, times_ns[i], 1);
    }
    qsort(times_ns, CALLS, sizeof *times_ns, compare_doubles);
    for (int percent = 1; percent < 100; percent++)
        assert_true(fabs(latency_quantile_ns(latency, percent / 100.0) / times_ns[CALLS / 100 * percent - 1] - 1) <
                    0.035);
    assert_true(latency_quantile_ns(latency, 0) == times_ns[0]);
    assert_true(latency_quantile_ns(latency, 1) == times_ns[CALLS - 1]);
    latency_free(latency);
}

static void a_timed_call_stands_for_those_that_were_not(G_GNUC_UNUSED void **state)
{
    Latency *latency = latency_new();
    latency_add(latency, 100, 98);
    latency_add(latency, 5100, 1);
    latency_add(latency, 5100, 1);
    assert_in_range(latency_quantile_ns(latency, 0.5), 97, 103);
    assert_int_equal(latency_mean_ns(latency), 200);
    latency_free(latency);
}

typedef struct {
    Occupancy *occupancy;
    uint64_t now;
    double counted;
} Recursion;

static void call(Recursion *recursion, int depth, int width)
{
    uint64_t start = recursion->now++;
    for (int i = 0; depth > 0 && i < width; i++)
        call(recursion, depth - 1, width);
    double ns = (double)(recursion->now - start);
    recursion->counted += ns - occupancy_add(recursion->occupancy, start, ns);
}

static double counted_share(int depth, int width)
{
    Recursion recursion = {.occupancy = occupancy_new(), .now = 1};
    for (int round = 0; round < 20; round++)
        call(&recursion, depth, width);
    occupancy_free(recursion.occupancy);
    return recursion.counted / (double)(recursion.now - 1);
}

static void calls_within_calls_count_once_or_not_at_all(G_GNUC_UNUSED void **state)
{
    assert_true(counted_share(0, 0) == 1);
    assert_true(counted_share(500, 1) == 1);
    assert_true(counted_share(10, 2) == 1);
    assert_true(counted_share(2, 200) == 1);
    assert_true(isnan(counted_share(1, 3000)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_agree_with_the_sorted_times),
        cmocka_unit_test(a_timed_call_stands_for_those_that_were_not),
        cmocka_unit_test(calls_within_calls_count_once_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

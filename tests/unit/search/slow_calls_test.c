/* Samples meet the timings of the calls that they fell in, in whichever order the two arrive. */
#include "search/slow_calls.h"

#include "profile/draft_rows.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
    PID = 7,
    SP = 0x7000,
    LIMIT_NS = 10,
    UNSETTLED = -1,
    MOMENTS = 100,
};

static void note_scope(const Observation *observation, void *scopes)
{
    ((int *)scopes)[observation->row.time_ns] = (int)observation->row.scope;
}

static void add_sample(SlowCalls *calls, int64_t time_ns, uint64_t sp)
{
    slow_calls_add_sample(calls,
                          &(Observation){.row = {.time_ns = time_ns, .weight_ns = 1}, .pid = PID, .call_sp = sp});
}

static void each_sample_gets_the_scope_of_its_own_call(G_GNUC_UNUSED void **state)
{
    int scopes[MOMENTS];
    memset(scopes, UNSETTLED, sizeof scopes);
    SlowCalls *calls = slow_calls_new(LIMIT_NS, note_scope, scopes);
    add_sample(calls, 5, SP);
    add_sample(calls, 6, 2 * SP); /* of another thread, whose call never ends */
    assert_int_equal(scopes[5], UNSETTLED);
    slow_calls_add_call(calls, &(TimedCall){PID, SP, 0, 30});
    slow_calls_add_call(calls, &(TimedCall){PID, SP, 40, 40 + LIMIT_NS});
    add_sample(calls, 25, SP);
    add_sample(calls, 35, SP); /* in a call that was not timed */
    add_sample(calls, 45, SP);
    g_autoptr(Draft) draft = draft_new();
    slow_calls_finish(calls, draft);
    slow_calls_free(calls);

    assert_int_equal(scopes[5], SCOPE_SEARCHED);
    assert_int_equal(scopes[25], SCOPE_SEARCHED);
    assert_int_equal(scopes[45], SCOPE_COMPARED);
    assert_int_equal(scopes[35], SCOPE_OUTSIDE);
    assert_int_equal(scopes[6], SCOPE_OUTSIDE);
    assert_float_equal(value_number(draft_get(draft, "untimed_share")), 2.0 / 5, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sample_gets_the_scope_of_its_own_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

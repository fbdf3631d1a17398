#include "base/clock.h"
#include "sample/brevity.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* One thread after another, each busy for its whole life. Returns the verdict at the end. */
static bool run_threads(Brevity *brevity, int64_t *now_ns, int count, int64_t life_ms)
{
    for (pid_t tid = 1; tid <= count; tid++) {
        brevity_note_start(brevity, tid, *now_ns);
        for (int64_t ms = 0; ms < life_ms; ms++) {
            brevity_note_sample(brevity, MILLISECONDS);
            brevity_prevails(brevity, *now_ns += MILLISECONDS);
        }
        brevity_note_end(brevity, tid, *now_ns);
    }
    return brevity_prevails(brevity, *now_ns);
}

static void it_prevails_while_brief_threads_do_the_work(G_GNUC_UNUSED void **state)
{
    Brevity brevity = brevity_new(MILLISECONDS);
    int64_t now_ns = 0;
    assert_false(run_threads(&brevity, &now_ns, 10, 20));
    assert_true(run_threads(&brevity, &now_ns, 50, 2));
    assert_false(run_threads(&brevity, &now_ns, 1, 100));
    brevity_clear(&brevity);
}

static void a_stall_does_not_end_it(G_GNUC_UNUSED void **state)
{
    Brevity brevity = brevity_new(MILLISECONDS);
    int64_t now_ns = 0;
    assert_true(run_threads(&brevity, &now_ns, 50, 2));
    for (int stall = 0; stall < 50; stall++) {
        assert_true(brevity_prevails(&brevity, now_ns += 100 * MILLISECONDS));
        assert_true(run_threads(&brevity, &now_ns, 1, 2));
    }
    brevity_clear(&brevity);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_prevails_while_brief_threads_do_the_work),
        cmocka_unit_test(a_stall_does_not_end_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

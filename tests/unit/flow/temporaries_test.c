/* Which variables a loop's text shows to be scratch. */
#include "flow/temporaries.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void assert_temporaries(const char *source, bool is_fortran, const char *expected)
{
    g_auto(GStrv) texts = g_strsplit(source, "\n", -1);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (char **text = texts; *text; text++)
        g_ptr_array_add(lines, *text);
    g_auto(GStrv) names = temporaries_find(lines, 1, is_fortran);
    g_autofree char *joined = g_strjoinv(" ", names);
    assert_string_equal(joined, expected);
}

static void what_is_assigned_and_then_used_is_one(G_GNUC_UNUSED void **state)
{
    assert_temporaries("for (i = 0; i < n; i++)\n{\n  dx = x[i]; dy = y[i]; // after\n\n  p.dx = dx * dy;\n}\n"
                       "after = 1;\nuse(after);",
                       false, "dx dy");
    assert_temporaries("do i = 1, n\n  T = sum(a, &\n  dim=1)\n  b(i) = t * dim\nend do", true, "t");
}

static void what_is_declared_inside_or_may_keep_an_earlier_value_is_none(G_GNUC_UNUSED void **state)
{
    static const char *const bodies[] = {
        "  double t = a[i];\n  b[i] = t;",
        "  t = t + a[i];\n  b[i] = t;",
        "  b[i] = t;\n  t = a[i];",
        "  t = a[i];",
        "  *t = a[i];\n  b[i] = *t;",
        "  t == a[i];\n  b[i] = t;",
        "  if (a[i]) {\n    t = a[i];\n  }\n  b[i] = t;",
        "  if (a[i]) { t = a[i]; } b[i] = t;",
        "  if (a[i]) t = a[i];\n  b[i] = t;",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autofree char *source = g_strconcat("for (i = 0; i < n; i++) {\n", bodies[i], "\n}", NULL);
        assert_temporaries(source, false, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_assigned_and_then_used_is_one),
        cmocka_unit_test(what_is_declared_inside_or_may_keep_an_earlier_value_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A short, repeatable stand-in for `make fuzz`. check_class() aborts on a fault. */
#include "assembly.h"

enum {
    SEED = 1,
    MUTANTS = 1000,
    MOST_CHANGES = 3,
};

static void mutate(uint8_t *bytes, size_t size, GRand *random)
{
    for (int left = g_rand_int_range(random, 1, MOST_CHANGES + 1); left > 0; left--) {
        uint8_t *byte = &bytes[g_rand_int_range(random, 0, (int)size)];
        /* A small step finds the edges of indexes, offsets and lengths. */
        *byte += (uint8_t)(g_rand_boolean(random) ? g_rand_int_range(random, -4, 5) : g_rand_int_range(random, 0, 256));
    }
}

static void assert_mutants_pass(const char *method_type)
{
    CLEARED_BY(writer_clear) Writer class = assemble_varied(method_type);
    assert_int_equal(check_class(class.bytes, class.size), REFUSAL_NONE);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    unsigned readable = 0;
    for (unsigned i = 0; i < MUTANTS; i++) {
        g_autofree uint8_t *bytes = g_memdup2(class.bytes, class.size);
        mutate(bytes, class.size, random);
        readable += check_class(bytes, class.size) == REFUSAL_NONE;
    }
    /* Both the reader's refusals and the rewriter must have had their share. */
    assert_in_range(readable, MUTANTS / 10, MUTANTS - MUTANTS / 10);
}

static void mutants_are_refused_or_rewritten_soundly(G_GNUC_UNUSED void **state)
{
    assert_mutants_pass(NULL);
}

static void mutants_with_guards_are_refused_or_rewritten_soundly(G_GNUC_UNUSED void **state)
{
    assert_mutants_pass("(LSample;)V");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutants_are_refused_or_rewritten_soundly),
        cmocka_unit_test(mutants_with_guards_are_refused_or_rewritten_soundly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "assembly.h"

static Refusal plan_source(Plan *plan, ClassSource source)
{
    CLEARED_BY(writer_clear) Writer class = assemble(&source);
    CLEARED_BY(class_file_clear) ClassFile file;
    assert_int_equal(class_file_read(&file, class.bytes, class.size), REFUSAL_NONE);
    return plan_make(plan, &file, file.methods);
}

static void assert_blocks(MethodSource method, const PlannedBlock *blocks, size_t count)
{
    CLEARED_BY(plan_clear) Plan plan;
    assert_int_equal(plan_source(&plan, (ClassSource){.methods = {method}}), REFUSAL_NONE);
    assert_int_equal(plan.block_count, count);
    assert_memory_equal(plan.blocks, blocks, count * sizeof *blocks);
}

static void branches_and_calls_end_blocks(G_GNUC_UNUSED void **state)
{
    static const PlannedBlock blocks[] = {
        {0, 1, 4, 0, PROBE_NONE, NO_WORD, NO_WORD},
        {4, 4, 5, 4, PROBE_LEAVE, 0, NO_WORD},
        {5, 6, 9, 5, PROBE_CALL, 1, 2},
        {9, 9, 10, 9, PROBE_LEAVE, 3, NO_WORD},
    };
    Reader code = BYTES(OP_ILOAD_0, OP_IFEQ, U2(4), OP_RETURN, OP_ILOAD_0, OP_INVOKESTATIC, U2(METHOD_RUN), OP_RETURN);
    assert_blocks((MethodSource){.code = code}, blocks, G_N_ELEMENTS(blocks));
}

static void a_first_block_that_is_jumped_to_has_a_count(G_GNUC_UNUSED void **state)
{
    static const PlannedBlock blocks[] = {{0, 1, 4, 0, PROBE_COUNT, 0, NO_WORD}, {4, 4, 5, 4, PROBE_COUNT, 1, NO_WORD}};
    assert_blocks((MethodSource){.code = BYTES(OP_ILOAD_0, OP_IFEQ, U2(-1), OP_RETURN)}, blocks, G_N_ELEMENTS(blocks));
}

static void a_handler_of_itself_is_probed_after_its_range(G_GNUC_UNUSED void **state)
{
    static const PlannedBlock blocks[] = {
        {0, 0, 1, 0, PROBE_NONE, NO_WORD, NO_WORD},
        {1, 3, 4, 3, PROBE_CATCH, 0, NO_WORD},
    };
    assert_blocks(
        (MethodSource){BYTES(OP_RETURN, OP_NOP, OP_NOP, OP_ATHROW), .handlers = BYTES(U2(0), U2(3), U2(1), U2(0))},
        blocks, G_N_ELEMENTS(blocks));
}

static void unsound_code_has_no_plan(G_GNUC_UNUSED void **state)
{
    const MethodSource methods[] = {
        {.code = BYTES(OP_NOP)},
        {.code = BYTES(OP_RETURN, OPCODE_COUNT)},
        {.code = BYTES(OP_RETURN, OP_SIPUSH, 0)},
        {.code = BYTES(OP_GOTO, U2(1))},
        {.code = BYTES(OP_RETURN, OP_GOTO, U2(-2))},
        {.code = BYTES(OP_GOTO, U2(3))},
        {.code = BYTES(OP_POP, OP_RETURN)},
        {.code = BYTES(OP_ILOAD_0, OP_ILOAD_0, OP_ILOAD_0, OP_RETURN)},
        {.code = BYTES(OP_LLOAD, 1, OP_RETURN)},
        {.code = BYTES(OP_LDC_W, U2(FIRST_FREE_CONSTANT), OP_RETURN)},
        {BYTES(OP_RETURN), .handlers = BYTES(U2(0), U2(2), U2(0), U2(0))},
        {BYTES(OP_RETURN), .handlers = BYTES(U2(0), U2(1), U2(1), U2(0))},
        {BYTES(OP_RETURN), .handlers = BYTES(U2(0), U2(1), U2(0), U2(FIRST_FREE_CONSTANT))},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        CLEARED_BY(plan_clear) Plan plan;
        if (plan_source(&plan, (ClassSource){.methods = {methods[i]}}) != REFUSAL_UNVERIFIABLE)
            fail_msg("case %zu", i);
    }
}

/* Rewriting pads with zeros, which would mend the method. */
static void a_switch_is_padded_with_zeros_before_java_7(G_GNUC_UNUSED void **state)
{
    for (uint8_t padding = 0; padding <= 1; padding++) {
        for (int version = JAVA_6; version <= JAVA_6 + 1; version++) {
            Reader code = BYTES(OP_ILOAD_0, OP_LOOKUPSWITCH, 0, padding, U4(11), U4(0), OP_RETURN);
            CLEARED_BY(plan_clear) Plan plan;
            assert_int_equal(plan_source(&plan, (ClassSource){(uint16_t)version, .methods = {{code}}}),
                             padding && version == JAVA_6 ? REFUSAL_UNVERIFIABLE : REFUSAL_NONE);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_and_calls_end_blocks),
        cmocka_unit_test(a_first_block_that_is_jumped_to_has_a_count),
        cmocka_unit_test(a_handler_of_itself_is_probed_after_its_range),
        cmocka_unit_test(unsound_code_has_no_plan),
        cmocka_unit_test(a_switch_is_padded_with_zeros_before_java_7),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "assembly.h"
#include "classfile/code_tables.h"

/* In a method with two locals. */
enum {
    ENTRY_BYTES = 7, /* ldc_w; invokestatic; lstore_2 or pop2 */
    PROBE_BYTES = 5, /* lload_2; iconst_N; invokestatic */
};

typedef struct {
    Refusal refusal;
    MethodOrder orders[2];
    Writer bytes;
    ClassFile file;
} Rewritten;

static void rewritten_clear(Rewritten *rewritten)
{
    free(rewritten->orders[0].anchors);
    free(rewritten->orders[1].anchors);
    writer_clear(&rewritten->bytes);
    class_file_clear(&rewritten->file);
}

/* Checks, as the fuzzer does, that branches, handlers, frames and anchors follow their instructions, and that a method
 * which is refused stays as it was. */
static Rewritten rewrite_guarded(ClassSource source, Guard guard)
{
    CLEARED_BY(writer_clear) Writer class = assemble(&source);
    CLEARED_BY(class_file_clear) ClassFile file;
    assert_int_equal(class_file_read(&file, class.bytes, class.size), REFUSAL_NONE);
    Rewritten result = {.orders = {{.treatment = TREATMENT_FULL, .guard = guard}, {.treatment = TREATMENT_FULL}}};
    result.refusal = class_rewrite(&file, result.orders, &result.bytes);
    if (!result.refusal) {
        check_rewritten(&file, result.orders, &result.bytes);
        assert_int_equal(class_file_read(&result.file, result.bytes.bytes, result.bytes.size), REFUSAL_NONE);
    }
    return result;
}

static Rewritten rewrite(ClassSource source)
{
    return rewrite_guarded(source, GUARD_NONE);
}

static Writer code_with_nops(Reader before, unsigned nops, Reader after)
{
    Writer code = {0};
    write_rest(&code, before);
    while (nops-- > 0)
        write_u1(&code, OP_NOP);
    write_rest(&code, after);
    return code;
}

/* Its neighbour must get its probes whatever happens to it. */
static Refusal method_refusal(MethodSource method)
{
    CLEARED_BY(rewritten_clear) Rewritten result = rewrite((ClassSource){.methods = {method, {BYTES(OP_RETURN)}}});
    assert_int_equal(result.refusal, REFUSAL_NONE);
    assert_int_equal(result.orders[1].code_length, ENTRY_BYTES + 1);
    return result.orders[0].refusal;
}

static void a_switch_is_padded_anew_at_every_alignment(G_GNUC_UNUSED void **state)
{
    static const unsigned old_paddings[] = {2, 1, 0, 3};
    static const unsigned new_paddings[] = {3, 2, 1, 0};
    for (unsigned i = 0; i < 8; i++) {
        unsigned nops = i % 4;
        uint8_t opcode = i < 4 ? OP_TABLESWITCH : OP_LOOKUPSWITCH;
        unsigned old_length = 1 + old_paddings[nops] + 16;
        unsigned new_length = 1 + new_paddings[nops] + 16;
        /* A table from 1 to 1 has the same bytes as a lookup of the one key 1. */
        CLEARED_BY(writer_clear) Writer head = code_with_nops(BYTES(OP_ILOAD_0), nops, BYTES(opcode));
        Reader tail = BYTES(U4(old_length), U4(1), U4(1), U4(old_length + 1), OP_RETURN, OP_RETURN);
        CLEARED_BY(writer_clear) Writer code = code_with_nops(written(&head), old_paddings[nops], tail);
        CLEARED_BY(rewritten_clear) Rewritten result = rewrite((ClassSource){.methods = {{written(&code)}}});
        Reader now = reader_from(result.file.methods[0].code, ENTRY_BYTES + 1 + nops);
        assert_int_equal(read_u1(&now), opcode);
        assert_int_equal(reader_unsigned(&now, new_paddings[nops]), 0);
        Reader expected = BYTES(U4(new_length), U4(1), U4(1), U4(new_length + PROBE_BYTES + 1));
        assert_memory_equal(now.bytes, expected.bytes, expected.left);
    }
}

/* No probe stands between the switch, whose padding changes, and the handler's first instructions. */
static void anchors_hold_between_a_switch_and_a_late_probe(G_GNUC_UNUSED void **state)
{
    MethodSource method = {BYTES(OP_ILOAD_0, OP_LOOKUPSWITCH, 0, 0, U4(13), U4(0), OP_NOP, OP_ATHROW, OP_RETURN),
                           .handlers = BYTES(U2(0), U2(13), U2(12), U2(0))};
    CLEARED_BY(rewritten_clear) Rewritten result = rewrite((ClassSource){.methods = {method}});
    assert_int_equal(result.orders[0].anchor_count, 4);
    assert_int_equal(result.orders[0].anchors[1].old_offset, 12);
    assert_int_equal(result.orders[0].anchors[1].new_offset, 20);
}

static void a_method_that_would_pass_64_kb_is_refused_alone(G_GNUC_UNUSED void **state)
{
    for (unsigned excess = 0; excess <= 1; excess++) {
        CLEARED_BY(writer_clear)
        Writer code = code_with_nops((Reader){0}, 65535 - ENTRY_BYTES - 1 + excess, BYTES(OP_RETURN));
        assert_int_equal(method_refusal((MethodSource){.code = written(&code)}),
                         excess ? REFUSAL_TOO_LONG : REFUSAL_NONE);
    }
}

static void a_branch_that_would_pass_32_kb_is_refused_alone(G_GNUC_UNUSED void **state)
{
    for (unsigned excess = 0; excess <= 1; excess++) {
        Refusal expected = excess ? REFUSAL_FAR_BRANCH : REFUSAL_NONE;
        unsigned ahead = 32767 - PROBE_BYTES + excess;
        CLEARED_BY(writer_clear) Writer skip = code_with_nops(BYTES(OP_GOTO, U2(ahead)), ahead - 3, BYTES(OP_RETURN));
        assert_int_equal(method_refusal((MethodSource){.code = written(&skip)}), expected);
        unsigned back = 32768 - PROBE_BYTES + excess;
        CLEARED_BY(writer_clear) Writer loop = code_with_nops((Reader){0}, back, BYTES(OP_GOTO, U2(-back)));
        assert_int_equal(method_refusal((MethodSource){.code = written(&loop)}), expected);
    }
}

static void a_pool_without_room_refuses_the_class(G_GNUC_UNUSED void **state)
{
    /* The method's id; the probes' class and its name; enter, with its name, its type and the pair of those. */
    const unsigned added = 7;
    ClassSource source = {.constant_count = 65535 - added, .methods = {{BYTES(OP_RETURN)}}};
    CLEARED_BY(rewritten_clear) Rewritten fitting = rewrite(source);
    assert_int_equal(fitting.file.constant_count, 65535);
    source.constant_count++;
    CLEARED_BY(rewritten_clear) Rewritten full = rewrite(source);
    assert_int_equal(full.refusal, REFUSAL_FULL_POOL);
}

static void a_frame_takes_the_long_form_past_a_delta_of_63(G_GNUC_UNUSED void **state)
{
    for (unsigned delta = 62; delta <= 65; delta++) {
        for (unsigned items = 0; items <= 1; items++) {
            /* A loop from 0, and then a block with the frame in question. */
            unsigned old_delta = delta - PROBE_BYTES;
            CLEARED_BY(writer_clear)
            Writer code = code_with_nops((Reader){0}, old_delta - 2, BYTES(OP_GOTO, U2(2 - old_delta), OP_RETURN));
            Reader frames = items ? BYTES(U2(2), 0, 64 + old_delta, 1) : BYTES(U2(2), 0, old_delta);
            CLEARED_BY(rewritten_clear)
            Rewritten result = rewrite((ClassSource){.methods = {{written(&code), .frames = frames}}});
            Reader now = attribute_next(&result.file, &result.file.methods[0].code_attributes).body;
            /* The first is in full: an int, the unused local and the probes' long. */
            Reader first = BYTES(U2(2), 255, U2(ENTRY_BYTES), U2(3), 1, 0, 4, U2(0));
            assert_memory_equal(reader_take(&now, first.left).bytes, first.bytes, first.left);
            Reader second = delta <= 63 ? BYTES(64 * items + delta) : BYTES(items ? 247 : 251, U2(delta));
            assert_int_equal(now.left, second.left + items);
            assert_memory_equal(now.bytes, second.bytes, second.left);
        }
    }
}

static void a_line_starts_at_its_probe(G_GNUC_UNUSED void **state)
{
    MethodSource method = {BYTES(OP_GOTO, U2(3), OP_RETURN), .lines = BYTES(U2(2), U2(0), U2(10), U2(3), U2(11))};
    CLEARED_BY(rewritten_clear) Rewritten result = rewrite((ClassSource){.methods = {method}});
    uint16_t lines[ENTRY_BYTES + 3 + PROBE_BYTES + 1];
    assert_int_equal(result.file.methods[0].code.left, G_N_ELEMENTS(lines));
    code_tables_read_lines(&result.file, result.file.methods, lines);
    for (size_t offset = 0; offset < G_N_ELEMENTS(lines); offset++)
        assert_int_equal(lines[offset], offset < ENTRY_BYTES + 3 ? 10 : 11);
}

static void a_method_with_malformed_tables_is_refused_alone(G_GNUC_UNUSED void **state)
{
    const MethodSource tables[] = {
        {.frames = BYTES(U2(1))},
        {.frames = BYTES(U2(1), 1)},
        {.frames = BYTES(U2(1), 128, U2(3))},
        {.frames = BYTES(U2(1), 249, U2(3))},
        {.frames = BYTES(U2(1), 252, U2(3), 4)},
        {.frames = BYTES(U2(1), 64 + 3, 7, U2(FIRST_FREE_CONSTANT))},
        {.lines = BYTES(U2(1), U2(4), U2(10))},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        MethodSource method = {BYTES(OP_GOTO, U2(3), OP_RETURN), .frames = tables[i].frames, .lines = tables[i].lines};
        assert_int_equal(method_refusal(method), REFUSAL_UNVERIFIABLE);
    }
}

static void a_guard_needs_room_for_the_table_of_its_frame(G_GNUC_UNUSED void **state)
{
    for (unsigned tables = 65534; tables <= 65535; tables++) {
        MethodSource method = {BYTES(OP_RETURN), .lines = BYTES(U2(0)), .line_table_copies = tables - 1};
        ClassSource source = {.method_type = "(LSample;)V", .methods = {method}};
        CLEARED_BY(rewritten_clear) Rewritten result = rewrite_guarded(source, GUARD_RETURNS);
        assert_int_equal(result.orders[0].refusal, tables == 65535 ? REFUSAL_UNVERIFIABLE : REFUSAL_NONE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_is_padded_anew_at_every_alignment),
        cmocka_unit_test(anchors_hold_between_a_switch_and_a_late_probe),
        cmocka_unit_test(a_method_that_would_pass_64_kb_is_refused_alone),
        cmocka_unit_test(a_branch_that_would_pass_32_kb_is_refused_alone),
        cmocka_unit_test(a_pool_without_room_refuses_the_class),
        cmocka_unit_test(a_frame_takes_the_long_form_past_a_delta_of_63),
        cmocka_unit_test(a_line_starts_at_its_probe),
        cmocka_unit_test(a_method_with_malformed_tables_is_refused_alone),
        cmocka_unit_test(a_guard_needs_room_for_the_table_of_its_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

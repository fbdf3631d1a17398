#include "report/bytecode_text.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define CODE(literal) literal, sizeof(literal) - 1

/* The bytes are as chapter 6 of the JVM's specification gives them. */
static const struct {
    uint32_t offset;
    const char *bytes;
    size_t size;
    const char *text;
} samples[] = {
    {0, CODE("\x1b"), "iload_1"},
    {0, CODE("\x15\x04"), "iload 4"},
    {0, CODE("\x10\xff"), "bipush -1"},
    {0, CODE("\x11\x80\x00"), "sipush -32768"},
    {0, CODE("\x84\x02\xfe"), "iinc 2, -2"},
    {0, CODE("\xc4\x84\x01\x00\xfc\x18"), "iinc 256, -1000"},
    {0, CODE("\x12\xc8"), "ldc #200"},
    {0, CODE("\xb9\x01\x02\x01\x00"), "invokeinterface #258"},
    {0, CODE("\xc5\x00\x07\x03"), "multianewarray #7, 3"},
    {20, CODE("\xa7\xff\xfd"), "goto 17"},
    {UINT32_MAX, CODE("\xc8\x7f\xff\xff\xff"), "goto_w 6442450942"},
    {2,
     CODE("\xaa\0"
          "\0\0\0\x20"
          "\xff\xff\xff\xff"
          "\0\0\0\0"
          "\0\0\0\x16"
          "\xff\xff\xff\xfe"),
     "tableswitch -1: 24, 0: 0, default: 34"},
    {3,
     CODE("\xab"
          "\0\0\0\x20"
          "\0\0\0\x01"
          "\0\0\x03\xe8"
          "\0\0\0\x11"),
     "lookupswitch 1000: 20, default: 35"},
    {3,
     CODE("\xaa"
          "\0\0\0\x09"
          "\0\0\0\x01"
          "\0\0\0\x07"
          "\0\0\0\1\0\0\0\2\0\0\0\3\0\0\0\4\0\0\0\5\0\0\0\6\0\0\0\7"),
     "tableswitch 1: 4, 2: 5, 3: 6, 4: 7, 5: 8, 6: 9, …, default: 12"},
};

/* NULL for no instruction. It reads a copy of just that size, so that a sanitizer sees a read past the end. */
static char *text_of(uint32_t offset, const char *bytes, size_t size, const char *named)
{
    g_autofree uint8_t *copy = g_memdup2(bytes, size);
    Bytecode bytecode;
    return bytecode_next(&(Reader){.bytes = copy, .left = size}, offset, &bytecode) ? bytecode_format(&bytecode, named)
                                                                                    : NULL;
}

static void each_form_shows_its_operands(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autofree char *text = text_of(samples[i].offset, samples[i].bytes, samples[i].size, NULL);
        assert_non_null(text);
        assert_string_equal(text, samples[i].text);
    }
}

static void a_name_takes_the_place_of_its_index(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = text_of(0, CODE("\xc5\x00\x07\x02"), "[[I");
    assert_string_equal(text, "multianewarray [[I, 2");
}

static void a_truncated_instruction_has_no_text(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        for (size_t size = 0; size < samples[i].size; size++)
            assert_null(text_of(samples[i].offset, samples[i].bytes, size, NULL));
}

static void an_invalid_instruction_has_no_text(G_GNUC_UNUSED void **state)
{
    for (unsigned opcode = 0xca; opcode <= 0xff; opcode++) {
        assert_null(text_of(0, (char[]){(char)opcode, 0, 0, 0}, 4, NULL));
        assert_null(text_of(0, (char[]){'\xc4', (char)opcode, 0, 0}, 4, NULL));
    }
    assert_null(text_of(0, CODE("\xc4\xc4\x15\0\0"), NULL));
    assert_null(text_of(0, CODE("\xc4\x10\0\0"), NULL));
    /* Switches with a negative number of cases, and with 2^32 of them. */
    assert_null(text_of(3, CODE("\xab\0\0\0\0\xff\xff\xff\xff"), NULL));
    assert_null(text_of(3, CODE("\xaa\0\0\0\0\x7f\xff\xff\xff\x80\0\0\0"), NULL));
    assert_null(text_of(3, CODE("\xaa\0\0\0\0\x80\0\0\0\x7f\xff\xff\xff"), NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_shows_its_operands),
        cmocka_unit_test(a_name_takes_the_place_of_its_index),
        cmocka_unit_test(a_truncated_instruction_has_no_text),
        cmocka_unit_test(an_invalid_instruction_has_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

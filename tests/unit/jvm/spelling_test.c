/* Names pass between the JVM's form of UTF-8 and the usual one. */
#include "jvm/library.h"
#include "jvm/spelling.h"

#undef fail /* cmocka has one of its own */
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define JAVA_X "\xed\xa0\xb5\xed\xb1\xa5" /* U+1D465, as javac writes it */

static void a_member_is_named_in_utf8(G_GNUC_UNUSED void **state)
{
    g_autofree char *text =
        member_text((Member){name_of(JAVA_X "/" JAVA_X), name_of("é" JAVA_X), name_of("(La/" JAVA_X ";)V")});
    assert_string_equal(text, "𝑥.𝑥.é𝑥(La/𝑥;)V");
}

static void a_typed_name_gets_the_spelling_of_class_files(G_GNUC_UNUSED void **state)
{
    g_autofree char *java = spelling_to_java("é/𝑥힣");
    assert_string_equal(java, "é/" JAVA_X "힣");
}

static void what_is_no_pair_of_surrogates_stays(G_GNUC_UNUSED void **state)
{
    const char *const texts[] = {"힣힣",           "\xed\xa0\xb5", "\xed\xa0\xb5\xed\xb1", "\xed\xb1\xa5\xed\xa0\xb5",
                                 "\xed\xa0\xb5힣", "\xed..\xed.."};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *java = spelling_to_java(texts[i]);
        assert_string_equal(java, texts[i]);
        assert_string_equal(spelling_from_java(java), texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_is_named_in_utf8),
        cmocka_unit_test(a_typed_name_gets_the_spelling_of_class_files),
        cmocka_unit_test(what_is_no_pair_of_surrogates_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

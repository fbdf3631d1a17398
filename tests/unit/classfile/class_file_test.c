#include "assembly.h"

/* On a copy of just that size, so that a sanitizer sees a read past the end. */
static Refusal read_prefix(const Writer *class, size_t size)
{
    g_autofree uint8_t *bytes = g_memdup2(class->bytes, size);
    CLEARED_BY(class_file_clear) ClassFile file;
    return class_file_read(&file, bytes, size);
}

static Refusal read_source(ClassSource source)
{
    CLEARED_BY(writer_clear) Writer class = assemble(&source);
    return read_prefix(&class, class.size);
}

static void a_sound_class_gives_its_names_and_methods(G_GNUC_UNUSED void **state)
{
    CLEARED_BY(writer_clear) Writer class = assemble_varied(NULL);
    CLEARED_BY(class_file_clear) ClassFile file;
    assert_int_equal(class_file_read(&file, class.bytes, class.size), REFUSAL_NONE);
    assert_true(name_is(file.name, "Sample") && name_is(file.super_name, "java/lang/Object"));
    assert_true(name_is(file.source_file, "Sample"));
    assert_int_equal(file.method_count, 2);
    assert_true(name_is(file.methods[1].name, "run") && name_is(file.methods[1].descriptor, "(I)V"));
    assert_int_equal(file.methods[0].code.left, 33);
}

static void every_truncation_is_malformed(G_GNUC_UNUSED void **state)
{
    CLEARED_BY(writer_clear) Writer class = assemble_varied(NULL);
    for (size_t size = 0; size < class.size; size++)
        assert_int_equal(read_prefix(&class, size), REFUSAL_MALFORMED);
}

static void a_version_after_java_25_is_refused(G_GNUC_UNUSED void **state)
{
    assert_int_equal(read_source((ClassSource){.version = 69}), REFUSAL_NONE);
    assert_int_equal(read_source((ClassSource){.version = 70}), REFUSAL_NEWER_VERSION);
}

static void an_unknown_kind_of_constant_is_refused(G_GNUC_UNUSED void **state)
{
    static const uint8_t tags[] = {0, 2, 13, 14, 21, 255};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
        assert_int_equal(read_source((ClassSource){.constant = BYTES(tags[i], U2(1))}), REFUSAL_UNKNOWN_CONSTANT);
}

static void a_long_needs_two_places_in_the_pool(G_GNUC_UNUSED void **state)
{
    assert_int_equal(read_source((ClassSource){.constant = BYTES(CONSTANT_LONG, U4(0), U4(0))}), REFUSAL_MALFORMED);
}

static void a_method_needs_a_descriptor_with_a_result(G_GNUC_UNUSED void **state)
{
    static const char *const types[] = {"", "I", "(I", "(I)", "(Lopen)V", "(["};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        assert_int_equal(read_source((ClassSource){.method_type = types[i], .methods = {{BYTES(OP_RETURN)}}}),
                         REFUSAL_MALFORMED);
}

#define WITH_ATTRIBUTE(name, ...)                                                                                      \
    {                                                                                                                  \
        .attribute_name = (name), .attribute = BYTES(__VA_ARGS__)                                                      \
    }

/* Tries the index in each place, in a pool whose last index is FIRST_FREE_CONSTANT. */
static void assert_index_gives(uint16_t index, Refusal expected)
{
    const uint16_t other = UINT16_MAX; /* a number that is no index */
    ClassSource sources[] = {
        {.constant = BYTES(CONSTANT_CLASS, U2(index))},
        {.constant = BYTES(CONSTANT_STRING, U2(index))},
        {.constant = BYTES(CONSTANT_METHOD_TYPE, U2(index))},
        {.constant = BYTES(CONSTANT_FIELD, U2(index), U2(1))},
        {.constant = BYTES(CONSTANT_METHOD, U2(1), U2(index))},
        {.constant = BYTES(CONSTANT_INTERFACE_METHOD, U2(1), U2(index))},
        {.constant = BYTES(CONSTANT_NAME_AND_TYPE, U2(1), U2(index))},
        {.constant = BYTES(CONSTANT_METHOD_HANDLE, 6, U2(index))},
        {.constant = BYTES(CONSTANT_DYNAMIC, U2(other), U2(index))},
        {.constant = BYTES(CONSTANT_INVOKE_DYNAMIC, U2(other), U2(index))},
        {.super_index = index},
        {.interface_index = index},
        {.field = BYTES(U2(other), U2(index), U2(1))},
        {.field = BYTES(U2(other), U2(1), U2(index))},
        WITH_ATTRIBUTE("ConstantValue", U2(index)),
        WITH_ATTRIBUTE("SourceFile", U2(index)),
        WITH_ATTRIBUTE("Signature", U2(index)),
        WITH_ATTRIBUTE("NestHost", U2(index)),
        WITH_ATTRIBUTE("EnclosingMethod", U2(1), U2(index)),
        WITH_ATTRIBUTE("Exceptions", U2(2), U2(1), U2(index)),
        WITH_ATTRIBUTE("NestMembers", U2(1), U2(index)),
        WITH_ATTRIBUTE("PermittedSubclasses", U2(1), U2(index)),
        WITH_ATTRIBUTE("InnerClasses", U2(1), U2(1), U2(1), U2(index), U2(other)),
        WITH_ATTRIBUTE("LocalVariableTable", U2(1), U2(other), U2(other), U2(index), U2(1), U2(other)),
        WITH_ATTRIBUTE("LocalVariableTypeTable", U2(1), U2(other), U2(other), U2(1), U2(index), U2(other)),
        WITH_ATTRIBUTE("BootstrapMethods", U2(2), U2(1), U2(0), U2(1), U2(2), U2(1), U2(index)),
        WITH_ATTRIBUTE("Record", U2(2), U2(1), U2(1), U2(1), U2(1), U4(2), U2(other), U2(1), U2(index), U2(0)),
        WITH_ATTRIBUTE("Record", U2(1), U2(1), U2(1), U2(1), U2(index), U4(0)),
        {.constant = BYTES(CONSTANT_UTF8, U2(9), 'S', 'i', 'g', 'n', 'a', 't', 'u', 'r', 'e'),
         .attribute_name = "Record",
         .attribute = BYTES(U2(1), U2(1), U2(1), U2(1), U2(FIRST_FREE_CONSTANT), U4(2), U2(index))},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        sources[i].constant_count = FIRST_FREE_CONSTANT + 1;
        if (read_source(sources[i]) != expected)
            fail_msg("index %u in case %zu", index, i);
    }
}

/* Rewriting adds constants there, and the JVM would then load a class that it refuses alone. */
static void an_index_past_the_pool_is_malformed(G_GNUC_UNUSED void **state)
{
    assert_index_gives(FIRST_FREE_CONSTANT, REFUSAL_NONE);
    assert_index_gives(FIRST_FREE_CONSTANT + 1, REFUSAL_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_class_gives_its_names_and_methods),
        cmocka_unit_test(every_truncation_is_malformed),
        cmocka_unit_test(a_version_after_java_25_is_refused),
        cmocka_unit_test(an_unknown_kind_of_constant_is_refused),
        cmocka_unit_test(a_long_needs_two_places_in_the_pool),
        cmocka_unit_test(a_method_needs_a_descriptor_with_a_result),
        cmocka_unit_test(an_index_past_the_pool_is_malformed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

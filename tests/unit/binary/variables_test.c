#include "binary/variables.h"

#include "fixture.h"

enum {
    FIRST_ARGUMENT = 5 /* rdi */
};

static void assert_told_truly(Module *module, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    uint64_t code_addr = g_ascii_strtoull(words[2], NULL, 10);
    int64_t place = g_ascii_strtoll(words[3], NULL, 10);
    int64_t bytes = g_ascii_strtoll(words[4], NULL, 10);
    for (int64_t offset = 0; offset < bytes; offset += bytes - 1) {
        Variable variable = {0};
        bool is_found = g_str_equal(words[0], "frame") ? variable_in_frame(module, code_addr, place + offset, &variable)
                        : g_str_equal(words[0], "static")
                            ? variable_at(module, code_addr, (uint64_t)(place + offset), &variable)
                            : variable_in_register(module, code_addr, (unsigned)place, false, &variable);
        if (!is_found)
            fail_msg("nothing is found for: %s", line);
        assert_string_equal(variable.name, words[1]);
        assert_int_equal(variable.bytes, bytes);
        assert_int_equal(variable.is_aggregate, bytes > 8);
        assert_int_equal(variable.is_in_inlined, g_str_equal(words[1], "borrowed"));
        assert_int_equal(range_holds(variable.scope, code_addr), !g_str_equal(words[0], "static"));
        assert_string_equal(variable.file, FIXTURE_SOURCES "/variables.c");
    }
    assert_true(variables_are_described(module, code_addr));
}

static void variables_are_where_the_program_finds_them(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) lines = lines_of("\"$1\"", *state);
    assert_true(g_strv_length(lines) >= 7);
    for (char **line = lines; *line; line++)
        assert_told_truly(module, *line);
}

/* At an offset from the symbol that matches the pattern, as seen from a function, or else from nowhere. */
static Variable variable_by(Module *module, const char *function, const char *pattern, uint64_t offset)
{
    g_autofree char *command = g_strdup_printf("nm \"$1\" | grep -E ' %s$'", pattern);
    g_auto(GStrv) lines = lines_of(command, module_path(module));
    uint64_t code_addr = function ? function_entry(function_named(module, function)) : 0;
    Variable variable;
    assert_true(variable_at(module, code_addr, hex(lines[0]) + offset, &variable));
    return variable;
}

static void cxx_statics_are_named_as_in_the_source(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    const char *functions[] = {"in_namespace", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        assert_string_equal(variable_by(module, functions[i], "_ZN.*countsE", 4).name, "outer::counts");
        assert_string_equal(variable_by(module, functions[i], "_ZN.*ratioE", 0).name, "outer::ratio");
        assert_string_equal(variable_by(module, functions[i], "_ZZ.*calls", 0).name, "calls");
        assert_string_equal(variable_by(module, functions[i], "(kept.[0-9]+|in_frame.kept)", 0).name, "kept");
        assert_true(variable_by(module, functions[i], "table", 79).is_aggregate);
    }
}

static void fortran_variables_are_named_as_in_the_source(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    assert_string_equal(variable_by(module, "fill", "__shared_MOD_grid", 799).name, "grid");
    assert_string_equal(variable_by(module, NULL, "__shared_MOD_grid", 799).name, "grid");
    assert_string_equal(variable_by(module, "fill", "saved.[0-9]+", 8).name, "saved");
    assert_string_equal(variable_by(module, "fill", "pair_", 3).name, "before");
    assert_string_equal(variable_by(module, "fill", "pair_", 4).name, "after");
    assert_true(variable_by(module, "fill", "__shared_MOD_grown", 87).is_indirect);

    Variable argument;
    uint64_t entry = function_entry(function_named(module, "fill"));
    assert_false(variable_in_register(module, entry, FIRST_ARGUMENT, false, &argument));
    assert_true(variable_in_register(module, entry, FIRST_ARGUMENT, true, &argument));
    assert_string_equal(argument.name, "values");
    assert_true(argument.is_indirect);
}

static void without_debug_information_no_local_is_named(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    uint64_t entry = function_entry(function_named(module, "outer"));
    assert_false(variables_are_described(module, entry));
    assert_false(variable_in_register(module, entry, FIRST_ARGUMENT, true, &(Variable){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(variables_are_where_the_program_finds_them, "variables-gcc-O0"),
        TEST_ON(variables_are_where_the_program_finds_them, "variables-gcc-O2"),
        TEST_ON(variables_are_where_the_program_finds_them, "variables-clang-O0"),
        TEST_ON(variables_are_where_the_program_finds_them, "variables-clang-O2"),
        TEST_ON(variables_are_where_the_program_finds_them, "variables-dwarf4"),
        TEST_ON(cxx_statics_are_named_as_in_the_source, "variables-gcc-O2"),
        TEST_ON(cxx_statics_are_named_as_in_the_source, "variables-clang-O0"),
        TEST_ON(fortran_variables_are_named_as_in_the_source, "storage"),
        TEST_ON(without_debug_information_no_local_is_named, "sample-static"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

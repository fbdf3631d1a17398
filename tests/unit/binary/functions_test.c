#include "binary/unwind.h"

#include "fixture.h"

static void assert_range_equal(Range actual, Range expected)
{
    assert_int_equal(actual.start, expected.start);
    assert_int_equal(actual.end, expected.end);
}

static void assert_parts_are_disjoint(Module *module)
{
    size_t count;
    const Function *functions = module_functions(module, &count);
    for (size_t i = 0; i < count; i++) {
        assert_true(i == 0 || functions[i - 1].parts[0].end <= function_entry(&functions[i]));
        for (size_t part = 0; part < FUNCTION_MAX_PARTS && range_size(functions[i].parts[part]) > 0; part++) {
            assert_ptr_equal(module_function_at(module, functions[i].parts[part].start), &functions[i]);
            assert_ptr_equal(module_function_at(module, functions[i].parts[part].end - 1), &functions[i]);
        }
    }
}

static void bounds_match_readelf(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) symbols = lines_of("readelf -sW --sym-base=16 \"$1\" | awk '$4 == \"FUNC\" && $7 != \"UND\" && "
                                     "$3 !~ /^(0x)?0+$/ && $8 != \"runs_on\" {print $2, $3, $8}'",
                                     *state);
    assert_true(g_strv_length(symbols) > 10);
    for (char **line = symbols; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        Range addrs = {hex(fields[0]), hex(fields[0]) + hex(fields[1])};
        const Function *function = module_function_at(module, addrs.start);
        assert_non_null(function);
        assert_true(function->has_symbol);
        assert_range_equal(function->parts[g_str_has_suffix(fields[2], ".cold")], addrs);
    }
    assert_parts_are_disjoint(module);
}

static void namesakes_keep_their_own_cold_parts(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) jumps = lines_of("objdump -d \"$1\" | awk '/\\tj.* <namesake.cold>$/ {print $1, $(NF - 1)}'", *state);
    assert_int_equal(g_strv_length(jumps), 2);
    for (char **jump = jumps; *jump; jump++) {
        const Function *function = module_function_at(module, hex(*jump));
        assert_string_equal(function_name(function), "namesake");
        assert_int_equal(function->parts[1].start, hex(strchr(*jump, ' ')));
    }
}

static void assembly_routines_are_bounded(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    assert_int_equal(range_size(function_named(module, "bare_routine")->parts[0]), 3);
    assert_int_equal(range_size(function_named(module, "unwound_routine")->parts[0]), 2);
    assert_int_equal(range_size(function_named(module, "sized_routine")->parts[0]), 3);
    assert_int_equal(range_size(function_named(module, "runs_on")->parts[0]), 1);
    assert_int_equal(range_size(function_named(module, "second_entry")->parts[0]), 2);
    assert_null(module_function_named(module, "label_in_entry"));
    assert_null(module_function_named(module, "label_in_size"));
    assert_null(module_function_at(module, function_named(module, "unwound_routine")->parts[0].end));
}

static void stubs_and_resolvers_are_marked(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) stubs = lines_of("objdump -h \"$1\" | awk '$2 ~ /^\\.i?plt/ {print $4}'", *state);
    g_autofree char *name = g_strconcat(module_name(module), "@plt", NULL);
    assert_non_null(stubs[0]);
    for (char **stub = stubs; *stub; stub++) {
        assert_true(module_function_at(module, hex(*stub))->is_plt);
        assert_string_equal(function_name(module_function_at(module, hex(*stub))), name);
    }
    assert_true(function_named(module, "choose")->is_ifunc_resolver);
    assert_false(function_named(module, "outer")->is_ifunc_resolver);
}

static Module *open_stripped(const char *path)
{
    g_autofree char *copy = NULL;
    close(g_file_open_tmp(NULL, &copy, NULL));
    g_autofree char *command = g_strdup_printf("strip -R .note.gnu.build-id -R .gnu_debuglink -o '%s' \"$1\"", copy);
    g_strfreev(lines_of(command, path));
    Module *module = open_module(copy);
    g_remove(copy);
    return module;
}

/* Every cold part found is a true one, of its true parent, and at least four in five are found. */
static void assert_cold_parts_inferred(Module *stripped, Module *truth)
{
    size_t count;
    size_t true_count = 0;
    size_t found_count = 0;
    const Function *functions = module_functions(truth, &count);
    for (size_t i = 0; i < count; i++)
        true_count += range_size(functions[i].parts[1]) > 0;
    functions = module_functions(stripped, &count);
    for (size_t i = 0; i < count; i++) {
        if (range_size(functions[i].parts[1]) > 0) {
            assert_range_equal(functions[i].parts[1],
                               module_function_at(truth, function_entry(&functions[i]))->parts[1]);
            found_count++;
        }
    }
    assert_true(found_count > 0);
    assert_true(found_count * 5 >= true_count * 4);
    assert_parts_are_disjoint(stripped);
}

static void stripped_cold_parts_find_their_parents(void **state)
{
    g_autoptr(Module) truth = open_module(*state);
    g_autoptr(Module) stripped = open_stripped(*state);
    assert_cold_parts_inferred(stripped, truth);
}

static void stripped_functions_are_named_by_address(void **state)
{
    g_autoptr(Module) truth = open_module(*state);
    g_autoptr(Module) stripped = open_stripped(*state);
    Range outer = function_named(truth, "outer")->parts[0];
    const Function *function = module_function_at(stripped, outer.start + 1);
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, module_name(stripped), outer.start);
    assert_range_equal(function->parts[0], outer);
    assert_false(function->has_symbol);
    assert_string_equal(function_name(function), name);
}

static void section_headers_are_not_needed(void **state)
{
    g_autoptr(Module) truth = open_module(*state);
    g_autoptr(Module) module = open_without_section_headers(*state);
    g_auto(GStrv) exported = lines_of("nm -D \"$1\" | awk '$2 == \"T\" {print $3}'", *state);
    assert_non_null(exported[0]);
    for (char **name = exported; *name; name++)
        assert_int_equal(function_entry(function_named(module, *name)), function_entry(function_named(truth, *name)));
    assert_string_equal(module_build_id(module), module_build_id(truth));
    assert_cold_parts_inferred(module, truth);
}

static void libc_is_read_alike_with_and_without_its_debug_file(G_GNUC_UNUSED void **state)
{
    require_libc_symbols();
    g_autoptr(Module) truth = open_module(LIBC_PATH);
    g_autoptr(Module) stripped = open_stripped(LIBC_PATH);
    assert_non_null(module_function_named(truth, "_int_malloc"));
    assert_null(module_function_named(stripped, "_int_malloc"));
    assert_cold_parts_inferred(stripped, truth);

    const Function *trampoline = function_named(truth, "__restore_rt");
    assert_ptr_equal(module_function_at(truth, function_entry(trampoline) - 1), trampoline);
    assert_range_equal(module_function_at(stripped, function_entry(trampoline) - 1)->parts[0], trampoline->parts[0]);
}

static void landing_pads_match_the_compilers_listing(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    /* In the listing, a call site's landing pad follows its size. */
    g_auto(GStrv) expected = lines_of("grep -A1 'uleb128 .LEHE' \"$1.s\" | sed -nE 's/.*uleb128 (.L[0-9]+)-.*/\\1/p' | "
                                      "sort -u | while read -r label; do nm \"$1-labelled\" | grep \" $label$\"; done",
                                      *state);
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    size_t count;
    const Function *functions = module_functions(module, &count);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        assert_true(function_landing_pads(&functions[i], pads));
        for (size_t pad = 0; pad < pads->len; pad++) {
            assert_true(function_holds(&functions[i], g_array_index(pads, uint64_t, pad)));
            g_hash_table_add(found, GSIZE_TO_POINTER(g_array_index(pads, uint64_t, pad)));
        }
    }
    assert_non_null(expected[0]);
    assert_int_equal(g_hash_table_size(found), g_strv_length(expected));
    for (char **line = expected; *line; line++)
        assert_true(g_hash_table_contains(found, GSIZE_TO_POINTER(hex(*line))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(bounds_match_readelf, "sample-bfd"),
        TEST_ON(bounds_match_readelf, "sample-gold"),
        TEST_ON(bounds_match_readelf, "sample-lld"),
        TEST_ON(bounds_match_readelf, "sample-mold"),
        TEST_ON(bounds_match_readelf, "sample-shared"),
        TEST_ON(bounds_match_readelf, "shapes-static"),
        TEST_ON(namesakes_keep_their_own_cold_parts, "sample-bfd"),
        TEST_ON(namesakes_keep_their_own_cold_parts, "sample-mold"),
        TEST_ON(namesakes_keep_their_own_cold_parts, "sample-no-unwind"),
        TEST_ON(assembly_routines_are_bounded, "sample-bfd"),
        TEST_ON(stubs_and_resolvers_are_marked, "sample-bfd"),
        TEST_ON(stubs_and_resolvers_are_marked, "sample-mold"),
        TEST_ON(stubs_and_resolvers_are_marked, "sample-static"),
        TEST_ON(stripped_cold_parts_find_their_parents, "sample-bfd"),
        TEST_ON(stripped_cold_parts_find_their_parents, "sample-gold"),
        TEST_ON(stripped_cold_parts_find_their_parents, "sample-lld"),
        TEST_ON(stripped_cold_parts_find_their_parents, "shapes-static"),
        TEST_ON(stripped_functions_are_named_by_address, "sample-bfd"),
        TEST_ON(stripped_functions_are_named_by_address, "sample-static"),
        TEST_ON(section_headers_are_not_needed, "sample-shared"),
        cmocka_unit_test(libc_is_read_alike_with_and_without_its_debug_file),
        TEST_ON(landing_pads_match_the_compilers_listing, "shapes"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

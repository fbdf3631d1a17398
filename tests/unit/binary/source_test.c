#include "binary/source.h"

#include "fixture.h"

enum {
    MAX_FRAMES = 32
};

/* The line of a fixture's source that holds this text. */
static int line_with(const char *text, const char *file)
{
    g_autofree char *command = g_strdup_printf("grep -nF \"$1\" '%s/%s'", FIXTURE_SOURCES, file);
    g_auto(GStrv) lines = lines_of(command, text);
    assert_int_equal(g_strv_length(lines), 1);
    return (int)g_ascii_strtoll(lines[0], NULL, 10);
}

static void assert_frame_at(const SourceFrame *frame, const char *file, const char *text)
{
    g_autofree char *path = g_build_filename(FIXTURE_SOURCES, file, NULL);
    assert_string_equal(frame->file, path);
    assert_int_equal(frame->line, line_with(text, file));
}

/* The function's last call of printf, through the PLT. */
static uint64_t printf_call_in(const Function *function)
{
    g_autofree char *command = g_strdup_printf("objdump -d --start-address=%" PRIu64 " --stop-address=%" PRIu64
                                               " \"$1\" 2>&1 | grep 'call.*<printf' | tail -1",
                                               function->parts[0].start, function->parts[0].end);
    g_auto(GStrv) calls = lines_of(command, module_path(function->module));
    assert_non_null(calls[0]);
    return hex(calls[0]);
}

static void inlined_frames_match_the_source(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    const Function *outer = function_named(module, "outer");
    SourceFrame frames[MAX_FRAMES];
    assert_int_equal(source_frames_at(module, printf_call_in(outer), frames, MAX_FRAMES), 3);
    assert_string_equal(frames[0].function, "inner");
    assert_frame_at(&frames[0], "sample.c", "value) + 1");
    assert_string_equal(frames[1].function, "middle");
    assert_frame_at(&frames[1], "sample.c", "return inner(");
    g_auto(GStrv) column = lines_of("awk '/return inner/ { print index($0, \"inner(\") }' \"$1\"", frames[1].file);
    assert_int_equal(frames[1].column, g_ascii_strtoll(column[0], NULL, 10));
    assert_true(frames[0].column > 0);
    assert_null(frames[2].function);
    assert_frame_at(&frames[2], "sample.c", "return middle(");

    SourceFrame innermost;
    assert_int_equal(source_frames_at(module, printf_call_in(outer), &innermost, 1), 1);
    assert_string_equal(innermost.function, "inner");

    SourceFrame definition;
    assert_true(source_of_function(outer, &definition));
    assert_frame_at(&definition, "sample.c", "int outer(");
}

/* Only a newer libdw finds the inlined functions in a package. The lines stay in the program. */
static void lines_resolve_when_split_units_are_packaged(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    SourceFrame frame;
    assert_int_equal(source_frames_at(module, printf_call_in(function_named(module, "outer")), &frame, 1), 1);
    assert_frame_at(&frame, "sample.c", "value) + 1");
    assert_true(source_of_function(function_named(module, "twin"), &frame));
    assert_true(g_str_has_suffix(frame.file, "/sample_twin.c"));
}

/* The state is a command that makes `program`, whose DWARF names the file `part` or `part.dwo`. */
static void a_pipe_in_place_of_a_part_of_the_dwarf_is_not_opened(void **state)
{
    g_autofree char *folder = g_dir_make_tmp("sonde-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "program", NULL);
    g_autofree char *build = g_strconcat("cd \"$1\" && echo 'int f(int n) { return n; }' >f.c && ", *state, NULL);
    g_strfreev(lines_of(build, folder));
    for (int is_pipe = 0; is_pipe <= 1; is_pipe++) {
        g_autoptr(Module) module = open_module(path);
        assert_int_equal(source_of_function(function_named(module, "f"), &(SourceFrame){0}), !is_pipe);
        g_strfreev(lines_of(is_pipe ? "rm -r \"$1\"" : "cd \"$1\" && rm *part* && mkfifo part part.dwo", folder));
    }
}

static void inlined_copies_are_noticed(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    assert_true(source_function_is_inlined_too(function_named(module, "sometimes_inlined")));
    assert_false(source_function_is_inlined_too(function_named(module, "outer")));
}

static void cold_parts_have_lines(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    SourceFrame frame;
    assert_int_equal(source_frames_at(module, function_named(module, "namesake")->parts[1].start, &frame, 1), 1);
    assert_frame_at(&frame, "sample.c", "complain(value)");
}

static void each_unit_has_its_own_files(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    SourceFrame definition;
    assert_true(source_of_function(function_named(module, "twin"), &definition));
    assert_frame_at(&definition, "sample_twin.c", "int twin(");
}

static void inlined_cxx_names_are_demangled(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    const Function *area = function_named(module, "_ZNK6shapes6Circle4areaEi");
    SourceFrame frames[MAX_FRAMES];
    assert_int_equal(source_frames_at(module, printf_call_in(area), frames, MAX_FRAMES), 2);
    assert_string_equal(frames[0].function, "shapes::Circle::report(int)");
}

static void assert_lines_match_addr2line(Module *module, const Function *function)
{
    g_autofree char *command = g_strdup_printf("printf '%%x\\n' $(seq %" PRIu64 " %" PRIu64 ") | addr2line -aie \"$1\"",
                                               function->parts[0].start, function->parts[0].end - 1);
    g_auto(GStrv) lines = lines_of(command, module_path(module));
    assert_non_null(lines[0]);
    for (char **line = lines; *line;) {
        SourceFrame frames[MAX_FRAMES];
        size_t count = source_frames_at(module, hex(*line++), frames, MAX_FRAMES);
        size_t depth = 0;
        for (; *line && !g_str_has_prefix(*line, "0x"); line++, depth++) {
            assert_true(depth < count);
            assert_int_equal(frames[depth].line, g_ascii_strtoll(strrchr(*line, ':') + 1, NULL, 10));
        }
        assert_int_equal(count, depth);
    }
}

static void every_address_matches_addr2line(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    assert_lines_match_addr2line(module, function_named(module, "main"));
    assert_lines_match_addr2line(module, function_named(module, "_ZN6shapes5labelB5cxx11Ei"));
}

static void libc_matches_addr2line(G_GNUC_UNUSED void **state)
{
    require_libc_symbols();
    g_autoptr(Module) libc = open_module(LIBC_PATH);
    const char *const names[] = {"qsort_r", "_int_malloc", "getaddrinfo", "abort"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_lines_match_addr2line(libc, function_named(libc, names[i]));
}

static void code_without_debug_information_has_no_source(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    const Function *start = function_named(module, "_start");
    SourceFrame frame;
    assert_int_equal(source_frames_at(module, function_entry(start), &frame, 1), 0);
    assert_false(source_of_function(start, &frame));
    assert_false(source_function_is_inlined_too(start));
}

static void a_file_for_aarch64_gives_names_and_lines(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) named = lines_of("readelf -sW \"$1\" | awk '$8 == \"triples\" { print $2 }'", *state);
    g_auto(GStrv) nameless = lines_of("readelf -SW \"$1\" | sed -n 's/.* .nameless *PROGBITS *//p'", *state);
    g_autofree char *name = module_name_at_entry(module, hex(named[0]));
    assert_string_equal(name, "triples");
    assert_null(module_name_at_entry(module, hex(nameless[0])));
    SourceFrame frame;
    assert_true(source_of_function(&(Function){module, .parts = {{hex(named[0])}}}, &frame));
    assert_frame_at(&frame, "arm.c", "int triples");
    assert_false(module_is_native(module));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(inlined_frames_match_the_source, "sample-bfd"),
        TEST_ON(inlined_frames_match_the_source, "sample-lld"),
        TEST_ON(inlined_frames_match_the_source, "sample-dwarf4"),
        TEST_ON(inlined_frames_match_the_source, "sample-compressed"),
        TEST_ON(inlined_frames_match_the_source, "sample-lto"),
        TEST_ON(inlined_frames_match_the_source, "sample-split"),
        TEST_ON(inlined_frames_match_the_source, "sample-clang"),
        TEST_ON(inlined_frames_match_the_source, "sample-mixed"),
        TEST_ON(inlined_frames_match_the_source, "sample-dwz"),
        TEST_ON(inlined_frames_match_the_source, "sample-link-sha1"),
        TEST_ON(lines_resolve_when_split_units_are_packaged, "sample-packaged"),
        cmocka_unit_test_prestate(a_pipe_in_place_of_a_part_of_the_dwarf_is_not_opened,
                                  "gcc -g -gsplit-dwarf -c f.c -o part.o && ld -shared part.o -o program"),
        cmocka_unit_test_prestate(a_pipe_in_place_of_a_part_of_the_dwarf_is_not_opened,
                                  "gcc -g -c f.c && ld -shared f.o -o program && printf 'part\\0id' >part &&"
                                  "objcopy --add-section .gnu_debugaltlink=part program"),
        TEST_ON(inlined_copies_are_noticed, "sample-bfd"),
        TEST_ON(inlined_copies_are_noticed, "sample-clang"),
        TEST_ON(inlined_copies_are_noticed, "sample-split"),
        TEST_ON(inlined_copies_are_noticed, "sample-dwz"),
        TEST_ON(cold_parts_have_lines, "sample-bfd"),
        TEST_ON(each_unit_has_its_own_files, "sample-mixed"),
        TEST_ON(each_unit_has_its_own_files, "sample-clang"),
        TEST_ON(inlined_cxx_names_are_demangled, "shapes"),
        TEST_ON(every_address_matches_addr2line, "shapes"),
        TEST_ON(a_file_for_aarch64_gives_names_and_lines, "arm"),
        cmocka_unit_test(libc_matches_addr2line),
        TEST_ON(code_without_debug_information_has_no_source, "sample-bfd"),
        TEST_ON(code_without_debug_information_has_no_source, "sample-static"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

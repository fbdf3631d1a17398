#include "binary/source.h"
#include "binary/unwind.h"

#include "fixture.h"

static void headers_match_readelf(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) entry = lines_of("readelf -h \"$1\" | awk '/Entry point/ {print $4}'", *state);
    g_auto(GStrv) type = lines_of("readelf -h \"$1\" | awk '/Type:/ {print $2}'", *state);
    g_auto(GStrv) id = lines_of("readelf -n \"$1\" | awk '/Build ID/ {print $3}'", *state);
    g_auto(GStrv) loads = lines_of("readelf -lW \"$1\" | awk '$1 == \"LOAD\" {print $3, $5, $6, / E /}'", *state);
    assert_int_equal(module_entry_addr(module), hex(entry[0]));
    assert_string_equal(module_build_id(module), id[0]);
    assert_int_equal(module_is_fixed(module), g_str_has_prefix(type[0], "EXEC"));
    assert_true(module_has_section(module, ".text"));
    assert_false(module_has_section(module, ".gopclntab"));

    size_t count;
    const Segment *segments = module_segments(module, &count);
    assert_int_equal(count, g_strv_length(loads));
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) fields = g_strsplit(loads[i], " ", -1);
        assert_int_equal(segments[i].addrs.start, hex(fields[0]));
        assert_int_equal(range_size(segments[i].addrs), hex(fields[1]));
        assert_int_equal(segments[i].memory_end, hex(fields[0]) + hex(fields[2]));
        assert_int_equal(segments[i].executable, hex(fields[3]));
    }
}

static void bytes_are_found_by_address(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    size_t available;
    const uint8_t *code = module_bytes(module, function_entry(function_named(module, "bare_routine")), &available);
    assert_true(available >= 3);
    assert_memory_equal(code, "\x90\x90\xc3", 3);
    assert_null(module_bytes(module, UINT64_MAX, &available));
}

static void text_relocations_are_noticed(void **state)
{
    g_autoptr(Module) relocated = open_module(*state);
    g_autoptr(Module) clean = open_module(FIXTURE("sample-shared"));
    assert_true(module_has_text_relocations(relocated));
    assert_false(module_has_text_relocations(clean));
}

static void assert_refused(const void *image, size_t size, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_null(module_open_image(image, size, "image", &error));
    assert_true(error_is(error, SONDE_ERROR_FORMAT));
    assert_non_null(strstr(error->message, cause));
}

static void foreign_files_are_refused_with_the_cause(void **state)
{
    assert_refused("", 0, "not an ELF file");
    assert_refused("#!/bin/sh\n", 10, "not an ELF file");
    size_t size;
    g_autofree Elf64_Ehdr *image = g_bytes_unref_to_data(bytes_of(*state), &size);
    image->e_machine = EM_RISCV;
    assert_refused(image, size, "another processor");
    image->e_ident[EI_CLASS] = ELFCLASS32;
    assert_refused(image, size, "32-bit");
}

/* Whether the program's names are found with this file beside it, in the place of its debug file. */
static bool accepts_debug_file(const char *program, const char *subfolder, GBytes *debug_file)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *name = g_path_get_basename(program);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *debug_folder = g_build_filename(folder, subfolder, NULL);
    g_autofree char *debug_path = g_strconcat(debug_folder, "/", name, ".debug", NULL);
    g_mkdir_with_parents(debug_folder, S_IRWXU);
    assert_true(
        g_file_set_contents(debug_path, g_bytes_get_data(debug_file, NULL), g_bytes_get_size(debug_file), NULL));
    g_autoptr(Module) module = module_open(open(program, O_RDONLY | O_CLOEXEC), path, NULL);
    bool accepted = module_function_named(module, "outer") != NULL;
    g_remove(debug_path);
    g_remove(debug_folder);
    g_remove(folder);
    return accepted;
}

static void debug_file_must_be_from_the_same_build(void **state)
{
    g_autofree char *own_path = g_strconcat(*state, ".debug", NULL);
    g_autoptr(GBytes) own = bytes_of(own_path);
    g_autoptr(GBytes) stale = bytes_of(FIXTURE("sample-dwarf4"));
    assert_true(accepts_debug_file(*state, "", own));
    assert_true(accepts_debug_file(*state, ".debug", own));
    assert_false(accepts_debug_file(*state, "", stale));
}

static bool read_any_word(G_GNUC_UNUSED StackReader *reader, uint64_t runtime_addr, uint64_t *word)
{
    *word = runtime_addr;
    return true;
}

/* Asks all that can be asked, and returns how many functions there were. */
static size_t examine(const void *image, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = module_open_image(image, size, "damaged", &error);
    assert_true(!module != !error);
    size_t count = 0;
    const Function *functions = module ? module_functions(module, &count) : NULL;
    g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (const Function *function = functions; count > 0 && function < functions + count; function++) {
        uint64_t last_addr = function->parts[0].end - 1;
        assert_ptr_equal(module_function_at(module, last_addr), function);
        assert_non_null(function_name(function));
        function_landing_pads(function, pads);
        unwind_step(module, last_addr, &(Registers){.known = REGISTERS_ALL}, &(StackReader){read_any_word});
        SourceFrame frames[4];
        source_frames_at(module, last_addr, frames, G_N_ELEMENTS(frames));
        source_of_function(function, frames);
    }
    return count;
}

static void truncation_only_loses_facts(void **state)
{
    size_t size;
    g_autofree uint8_t *image = g_bytes_unref_to_data(bytes_of(*state), &size);
    size_t whole_count = examine(image, size);
    assert_true(whole_count > 0);
    for (size_t kept = 1; kept < size; kept += 1 + size / 300)
        assert_in_range(examine(image, kept), 0, whole_count);
}

static void damage_leaves_a_consistent_module(void **state)
{
    g_autoptr(GBytes) original = bytes_of(*state);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t size = g_bytes_get_size(original);
    size_t function_count = 0;
    for (int round = 0; round < 1000; round++) {
        g_autofree uint8_t *image = g_memdup2(g_bytes_get_data(original, NULL), size);
        for (size_t i = 0; i < size / 500; i++)
            image[g_rand_int_range(random, 0, (int)size)] = (uint8_t)g_rand_int(random);
        function_count += examine(image, size);
    }
    assert_true(function_count > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(headers_match_readelf, "sample-bfd"),
        TEST_ON(headers_match_readelf, "sample-mold"),
        TEST_ON(headers_match_readelf, "sample-static"),
        TEST_ON(bytes_are_found_by_address, "sample-lld"),
        TEST_ON(bytes_are_found_by_address, "sample-static"),
        TEST_ON(text_relocations_are_noticed, "sample-text-relocations"),
        TEST_ON(foreign_files_are_refused_with_the_cause, "sample-bfd"),
        TEST_ON(debug_file_must_be_from_the_same_build, "sample-link-sha1"),
        TEST_ON(debug_file_must_be_from_the_same_build, "sample-link-none"),
        TEST_ON(truncation_only_loses_facts, "sample-bfd"),
        TEST_ON(damage_leaves_a_consistent_module, "sample-bfd"),
        TEST_ON(damage_leaves_a_consistent_module, "sample-compressed"),
        TEST_ON(damage_leaves_a_consistent_module, "shapes"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

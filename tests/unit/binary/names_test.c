#include "binary/demangle.h"

#include "fixture.h"

#include <sys/auxv.h>

typedef struct {
    const char *bare_name;
    GString *names;
} Search;

static void collect(G_GNUC_UNUSED const Function *function, const char *name, const char *bare_name, void *data)
{
    Search *search = data;
    if (g_str_equal(bare_name, search->bare_name))
        g_string_append_printf(search->names, "%s%s", search->names->len ? "; " : "", name);
}

static void assert_bare_name_finds(Module *module, const char *bare_name, const char *expected)
{
    g_autoptr(GString) names = g_string_new(NULL);
    module_visit_names(module, collect, &(Search){bare_name, names});
    assert_string_equal(names->str, expected);
}

static void every_alias_is_visited_once(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    assert_string_equal(function_name(function_named(module, "__internal_name")), "public_name");
    assert_bare_name_finds(module, "__internal_name", "__internal_name");
    assert_bare_name_finds(module, "public_name", "public_name");
}

static void clones_match_their_original_name(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) clone = lines_of("nm -j \"$1\" | grep '^cloned\\.'", *state);
    assert_string_equal(function_name(function_named(module, clone[0])), clone[0]);
    assert_bare_name_finds(module, "cloned", clone[0]);
}

static void libc_functions_have_their_documented_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(Module) libc = open_module(LIBC_PATH);
    const char *const names[] = {"malloc", "free", "puts", "read", "open", "strchr", "memcmp", "pthread_create"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_string_equal(function_name(function_named(libc, names[i])), names[i]);
}

static void the_vdso_has_names(G_GNUC_UNUSED void **state)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    g_autoptr(Module) vdso =
        module_open_image(image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr), "[vdso]", NULL);
    assert_string_equal(function_name(function_named(vdso, "__vdso_clock_gettime")), "clock_gettime");
}

static void cxx_names_match_cxxfilt(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_auto(GStrv) symbols = lines_of("nm --defined-only -j \"$1\" | grep '^_Z.*6shapes' | grep -v cold", *state);
    assert_true(g_strv_length(symbols) >= 3);
    for (char **symbol = symbols; *symbol; symbol++) {
        g_auto(GStrv) expected = lines_of("c++filt --no-verbose \"$1\"", *symbol);
        assert_string_equal(function_name(function_named(module, *symbol)), expected[0]);
    }
    assert_bare_name_finds(module, "shapes::Circle::area", "shapes::Circle::area(int) const");
    assert_bare_name_finds(module, "shapes::twice<int>", "int shapes::twice<int>(int)");
    assert_bare_name_finds(module, "shapes::label", "shapes::label[abi:cxx11](int)");
}

static void rust_names_are_paths(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    assert_bare_name_finds(module, "crate::geometry::area", "crate::geometry::area");
}

static void bare_names_drop_only_what_compilers_add(G_GNUC_UNUSED void **state)
{
    const char *const cases[][2] = {
        {"parse.constprop.0.isra.0", "parse"}, {"nested.1", "nested"},
        {"_Z5parsePKc.part.0", "parse"},       {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"main.partition", "main.partition"},  {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle_bare(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

/* Each parameter is a template of the one before it, twice. With 33 of them, the name would take some 100 GB. */
static char *doubling_symbol(int parameters)
{
    GString *symbol = g_string_new("_Z1f1a1bIS_S_E");
    for (const char *before = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; parameters-- > 2; before++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *before, *before);
    return g_string_free(symbol, FALSE);
}

static void a_symbol_whose_name_would_be_vast_stays_as_it_is(G_GNUC_UNUSED void **state)
{
    g_autofree char *small = doubling_symbol(3);
    g_autofree char *small_name = demangle(small);
    assert_string_equal(small_name, "f(a, b<a, a>, b<b<a, a>, b<a, a> >)");
    g_autofree char *vast = doubling_symbol(33);
    g_autofree char *vast_name = demangle(vast);
    assert_string_equal(vast_name, vast);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(every_alias_is_visited_once, "sample-shared"),
        TEST_ON(clones_match_their_original_name, "sample-bfd"),
        cmocka_unit_test(libc_functions_have_their_documented_names),
        cmocka_unit_test(the_vdso_has_names),
        TEST_ON(cxx_names_match_cxxfilt, "shapes"),
        TEST_ON(rust_names_are_paths, "crate-default"),
        TEST_ON(rust_names_are_paths, "crate-v0"),
        cmocka_unit_test(a_symbol_whose_name_would_be_vast_stays_as_it_is),
        cmocka_unit_test(bare_names_drop_only_what_compilers_add),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "profile/draft_rows.h"
#include "session/catalog.h"
#include "session/symbolize.h"

#include "../binary/fixture.h"

/* The address of each instruction of a function's body, a line each, by objdump. */
static char *addresses_command(const Function *function)
{
    return g_strdup_printf("objdump -d --no-show-raw-insn --start-address=%" PRIu64 " --stop-address=%" PRIu64
                           " \"$1\" 2>/dev/null | sed -nE 's/^ +([0-9a-f]+):.*/\\1/p'",
                           function->parts[0].start, function->parts[0].end);
}

/* The whole body as one block. */
static void add_body(Catalog *catalog, const Function *function)
{
    g_autofree char *command = addresses_command(function);
    g_auto(GStrv) addresses = lines_of(command, module_path(function->module));
    size_t available;
    draft_add_block(catalog_draft(catalog),
                    &(BlockRow){catalog_function_id(catalog, function), 0, g_strv_length(addresses),
                                (uint32_t)(function->parts[0].end - function->parts[0].start),
                                module_bytes(function->module, function_entry(function), &available)});
}

static void assert_lines_match_addr2line(const Draft *draft, const Function *function)
{
    g_autofree char *addresses = addresses_command(function);
    g_autofree char *command = g_strconcat(addresses, " | addr2line -afpe \"$1\" | cut -d' ' -f1,2,4", NULL);
    g_auto(GStrv) truth = lines_of(command, module_path(function->module));
    const StaticBlock *block = counts_block(draft->counts, 1);
    assert_in_range(block->run_count, 3, g_strv_length(truth) - 1);
    for (char **expected = truth; *expected; expected++) {
        uint64_t addr = hex(*expected);
        LineId id = counts_line_in_block(draft->counts, block, (uint32_t)(addr - function_entry(function)));
        const LineRow *line = counts_line_row(draft->counts, id);
        g_assert(line);
        g_autofree char *found = g_strdup_printf("0x%016" PRIx64 ": %s %s:%d", addr,
                                                 line->inlined ?: function_name(function), line->file, line->line);
        assert_string_equal(found, *expected);
    }
}

static void each_instruction_gets_its_innermost_line(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(Catalog) catalog = catalog_new(draft);
    add_body(catalog, function_named(module, "outer"));
    catalog_add_block_lines(catalog);
    assert_lines_match_addr2line(draft, function_named(module, "outer"));
}

static void code_without_debug_information_gets_no_runs(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(Catalog) catalog = catalog_new(draft);
    add_body(catalog, function_named(module, "outer"));
    catalog_add_block_lines(catalog);
    assert_int_equal(draft->counts->runs->len, 0);
}

static void symbolize_adds_the_lines_of_blocks_once(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(Catalog) catalog = catalog_new(draft);
    add_body(catalog, function_named(module, "outer"));
    for (int round = 0; round < 2; round++) {
        Symbolized result;
        assert_true(symbolize_draft(draft, (char *[]){FIXTURE_DIR, NULL}, &result, NULL));
        g_ptr_array_unref(result.lacking);
        assert_int_equal(result.places, round == 0 ? counts_block(draft->counts, 1)->instructions : 0);
        assert_lines_match_addr2line(draft, function_named(module, "outer"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(each_instruction_gets_its_innermost_line, "sample-bfd"),
        TEST_ON(each_instruction_gets_its_innermost_line, "sample-dwarf4"),
        TEST_ON(code_without_debug_information_gets_no_runs, "sample-shared"),
        TEST_ON(symbolize_adds_the_lines_of_blocks_once, "sample-dwarf4"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "binary/flow_graph.h"

#include "base/scoped.h"
#include "binary/loops.h"
#include "fixture.h"

typedef struct {
    uint64_t addr;
    int number;
} Mark;

/* Those of marks.h, by objdump. */
static GArray *marks_in(const Function *function)
{
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(Mark));
    for (size_t i = 0; i < FUNCTION_MAX_PARTS && function->parts[i].end; i++) {
        g_autofree char *command = g_strdup_printf("objdump -d --no-show-raw-insn --start-address=%" PRIu64
                                                   " --stop-address=%" PRIu64 " \"$1\" | "
                                                   "sed -nE 's/^ *([0-9a-f]+):.mov +.0x7(...),%%edi$/\\1 \\2/p'",
                                                   function->parts[i].start, function->parts[i].end);
        g_auto(GStrv) lines = lines_of(command, module_path(function->module));
        for (char **line = lines; *line; line++)
            g_array_append_vals(marks, &(Mark){hex(*line), (int)hex(strchr(*line, ' '))}, 1);
    }
    assert_true(marks->len >= 2);
    return marks;
}

static const FlowLoop *loop_at(const FlowGraph *graph, int index)
{
    return &g_array_index(graph->loops, FlowLoop, index);
}

static int loop_of(const FlowGraph *graph, const Mark *mark)
{
    const FlowBlock *block = flow_graph_block_at(graph, mark->addr);
    g_assert(block);
    return block->loop;
}

static int depth_of(const FlowGraph *graph, int loop)
{
    int depth = 0;
    for (; loop != NO_LOOP; loop = loop_at(graph, loop)->parent)
        depth++;
    return depth;
}

/* Returns how many loops have several heads. */
static int assert_marks_hold(const char *path, const char *name)
{
    g_autoptr(Module) module = open_module(path);
    g_autoptr(FlowReader) reader = flow_reader_new();
    const Function *function = function_named(module, name);
    g_auto(FlowGraph) graph = flow_graph_read(reader, function);
    g_autoptr(GArray) marks = marks_in(function);
    EACH_ITEM (Mark, mark, marks) {
        if (depth_of(&graph, loop_of(&graph, mark)) != mark->number % 10)
            fail_msg("%s: mark %d at %" PRIx64 " has the wrong depth", name, mark->number, mark->addr);
        EACH_ITEM (Mark, other, marks)
            assert_int_equal(loop_of(&graph, mark) == loop_of(&graph, other), mark->number == other->number);
    }
    uint64_t covered = 0;
    EACH_ITEM (FlowBlock, block, graph.blocks)
        covered += range_size(block->addrs);
    assert_int_equal(covered, range_size(function->parts[0]) + range_size(function->parts[1]));
    int count = 0;
    EACH_ITEM (FlowLoop, loop, graph.loops)
        count += loop->has_several_heads;
    return count;
}

static void loops_are_those_of_the_source(void **state)
{
    assert_int_equal(assert_marks_hold(*state, "nested"), 0);
    assert_int_equal(assert_marks_hold(*state, "two_switches"), 0);
    assert_int_equal(assert_marks_hold(*state, "ending_early"), 0);
    assert_marks_hold(*state, "threaded");
}

static void a_catch_block_belongs_to_its_loop(void **state)
{
    assert_int_equal(assert_marks_hold(*state, "catching"), 0);
}

static void a_jump_into_a_loop_makes_a_second_head(void **state)
{
    assert_int_equal(assert_marks_hold(*state, "two_heads"), 1);
}

/* Without optimisation, `for` and `while` are tested at the top and `do` is not. */
static void tests_at_the_top_are_told_apart(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    g_autoptr(FlowReader) reader = flow_reader_new();
    const Function *function = function_named(module, "nested");
    g_auto(FlowGraph) graph = flow_graph_read(reader, function);
    g_autoptr(GArray) marks = marks_in(function);
    EACH_ITEM (Mark, mark, marks) {
        if (mark->number == 0)
            continue;
        const FlowBlock *head = flow_graph_block_at(&graph, loop_at(&graph, loop_of(&graph, mark))->head_addr);
        assert_true(head->is_head);
        assert_int_equal(head->is_test, mark->number != 31);
    }
}

static void the_heavy_loop_is_the_innermost_that_weighs_enough(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    const Function *function = function_named(module, "nested");
    g_autoptr(GArray) marks = marks_in(function);
    g_autoptr(GArray) addrs = g_array_new(FALSE, FALSE, sizeof(WeightedAddr));
    EACH_ITEM (Mark, mark, marks)
        g_array_append_vals(addrs, &(WeightedAddr){mark->addr, mark->number == 22 ? 5 : 1}, 1);
    Loop loop;
    assert_true(loop_find_heavy(function, addrs, 5, &loop));
    assert_int_equal(loop.depth, 2);
    assert_true(loop_find_heavy(function, addrs, 6, &loop));
    assert_int_equal(loop.depth, 1);
    assert_int_equal(loop.weight, 7);
    assert_false(loop_find_heavy(function, addrs, 8, &loop));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(loops_are_those_of_the_source, "loops-gcc-O0"),
        TEST_ON(loops_are_those_of_the_source, "loops-gcc-O2"),
        TEST_ON(loops_are_those_of_the_source, "loops-clang-O0"),
        TEST_ON(loops_are_those_of_the_source, "loops-clang-O2"),
        TEST_ON(loops_are_those_of_the_source, "loops-fixed"),
        TEST_ON(a_catch_block_belongs_to_its_loop, "loops-gcc-O0"),
        TEST_ON(a_catch_block_belongs_to_its_loop, "loops-gcc-O2"),
        TEST_ON(a_catch_block_belongs_to_its_loop, "loops-clang-O2"),
        TEST_ON(a_jump_into_a_loop_makes_a_second_head, "loops-gcc-O0"),
        TEST_ON(tests_at_the_top_are_told_apart, "loops-gcc-O0"),
        TEST_ON(tests_at_the_top_are_told_apart, "loops-clang-O0"),
        TEST_ON(the_heavy_loop_is_the_innermost_that_weighs_enough, "loops-gcc-O0"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

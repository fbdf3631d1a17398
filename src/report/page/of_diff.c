#include "report/diff/diff.h"
#include "report/page/page.h"
#include "report/page/parts.h"

enum {
    ROWS_LISTED = 200
};

static json_t *function_rows(const Comparison *comparison)
{
    g_autofree bool *changed = diff_changed_functions(comparison);
    json_t *rows = json_pack("[{ssss}]", "name", "", "module", "");
    for (FunctionId id = 1; id <= matcher_last(comparison->matcher); id++) {
        const Match *match = matcher_at(comparison->matcher, id);
        json_array_append_new(rows, json_pack("{sososb}", "name", printable_string(match->name), "module",
                                              printable_string(match->module), "changed", changed[id]));
    }
    return rows;
}

static uint64_t weight_of(double mean)
{
    return (uint64_t)llround(CLAMP(mean, 0, 0x1p62));
}

/* A node has two weights, so the old mean takes the place of waiting. */
static Stacks both_sides(const Comparison *comparison)
{
    Stacks tree = {.nodes = g_array_copy(comparison->tree.stacks.nodes)};
    for (StackId id = 1; id <= stacks_last(&tree); id++) {
        const Figure *figure = &comparison_path(comparison, id)->self;
        stacks_at(&tree, id)->self = (Weight){weight_of(figure->mean[SIDE_NEW]), weight_of(figure->mean[SIDE_OLD])};
    }
    return tree;
}

GBytes *page_of_diff(const Comparison *comparison, double fail_above, Folding *folding)
{
    json_t *diff = diff_build(comparison, fail_above, ROWS_LISTED);
    const json_t *run = json_object_get(json_array_get(comparison->runs[SIDE_NEW], 0), "run");
    g_auto(PageData) page = page_data_new(field_text(run, "program", "A diff"),
                                          comparison->measure == MEASURE_TIME ? "ns" : field_text(diff, "measure", ""));
    json_object_set_new(page.document, "diff", diff);
    json_object_set_new(page.document, "functions", function_rows(comparison));
    g_auto(Stacks) tree = both_sides(comparison);
    *folding = stacks_fold(&tree, NULL, PAGE_MOST_NODES, NULL, 0);
    page_add_tree(&page, &tree, NULL, *folding);
    return page_assemble(&page);
}

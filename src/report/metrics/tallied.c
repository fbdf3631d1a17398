#include "base/keys.h"
#include "base/scoped.h"
#include "report/metrics/parts.h"
#include "report/sections.h"

static int compare_most_frequent_first(const void *left, const void *right)
{
    const Tallied *a = left;
    const Tallied *b = right;
    return COMPARE(b->count, a->count) ?: g_strcmp0(a->what, b->what);
}

guint tallied_rank(GArray *tallied, int limit)
{
    g_array_sort(tallied, compare_most_frequent_first);
    return (guint)limit_count(limit, tallied->len);
}

json_t *place_row(const Ground *ground, Place place)
{
    const FunctionFacts *function = function_table_at(ground->functions, place.function);
    json_t *row =
        json_pack("{sososo si}", "function_id", document_count(place.function), "function",
                  document_string(function->name), "module", document_string(function->module), "offset", place.offset);
    code_map_describe_line(&ground->code, code_map_line_at(&ground->code, place), row, "file", "line");
    return row;
}

json_t *tallied_by_what(const GArray *tallied, const char *what_key, const char *count_key, int limit)
{
    g_autoptr(GHashTable) numbers = text_numbers_new();
    g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(Tallied));
    uint64_t whole = 0;
    EACH_ITEM (Tallied, one, tallied) {
        uint32_t number = text_number(numbers, one->what);
        Tallied *sum = &g_array_index(g_array_set_size(sums, MAX(sums->len, number)), Tallied, number - 1);
        *sum = (Tallied){.what = one->what, sum->count + one->count};
        whole += one->count;
    }
    json_t *rows = json_array();
    for (guint i = 0, listed = tallied_rank(sums, limit); i < listed; i++) {
        const Tallied *sum = &g_array_index(sums, Tallied, i);
        json_array_append_new(
            rows, json_pack("{soso}", what_key, document_string(sum->what), count_key, document_count(sum->count)));
    }
    rows_add_shares(rows, "share", count_key, (double)whole);
    return rows;
}

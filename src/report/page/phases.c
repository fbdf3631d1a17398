#include "report/page/parts.h"
#include "report/sections.h"

static void add_intervals(const PageData *page, Profile *profile)
{
    Columns columns = {.names = {"start", "ns", "phase", "cpu", "profiled"}};
    g_autoptr(Query) query =
        profile_query(profile, "SELECT start_ns, end_ns - start_ns, phase, cpu_ns, profiled FROM intervals"
                               " WHERE end_ns > start_ns AND phase IN (SELECT phase FROM phases) ORDER BY id");
    while (profile_next_row(profile, query))
        columns_add_row(&columns, (uint64_t[]){column_count(query, 0), column_count(query, 1), column_count(query, 2),
                                               column_count(query, 3), column_count(query, 4)});
    page_data_take_columns(page, "intervals", &columns);
}

void page_add_phases(const PageData *page, Profile *profile, const StackId *nodes, StackId last_context)
{
    json_object_set_new(page->document, "phases", phases_select(profile, 0));
    add_intervals(page, profile);
    Columns columns = {.names = {"phase", "node", "weight"}};
    g_autoptr(Query) query =
        profile_query(profile, "SELECT phase, context, sum(weight_ns) FROM _samples WHERE phase > 0 GROUP BY 1, 2");
    while (profile_next_row(profile, query)) {
        if (column_count(query, 1) > last_context)
            profile_mark_damaged(profile, "a sample has no context");
        else
            columns_add_row(
                &columns, (uint64_t[]){column_count(query, 0), nodes[column_count(query, 1)], column_count(query, 2)});
    }
    page_data_take_columns(page, "phased", &columns);
}

/* ClickHouse deletes in the background, and only among the rows that it had when it was told to. */
#include "fleet/collector/clickhouse/cluster.h"

#include <inttypes.h>

static const char *const definition_tables[] = {"frames", "functions", "modules"};

/* A deletion rewrites whole parts and leaves a record behind, so none is asked for in vain. */
static void drop(Cluster *cluster, const char *table, const char *condition)
{
    if (cluster_count(cluster, "SELECT count() FROM %s WHERE %s", table, condition) > 0)
        cluster_run_everywhere(cluster, "ALTER TABLE %s%s DELETE WHERE %s", table, cluster->local, condition);
}

static void drop_below(Cluster *cluster, const char *table, const char *column, int64_t limit)
{
    g_autofree char *condition = g_strdup_printf("%s < %" PRId64, column, limit);
    drop(cluster, table, condition);
}

bool clickhouse_drop_debug_file(Store *store, const DebugFile *file, GError **error)
{
    g_autofree char *literal = sql_string(file->build_id);
    g_autofree char *condition =
        g_strdup_printf("build_id = %s AND received_ns <= %" PRId64, literal, file->received_ns);
    drop((Cluster *)store, "debug_files", condition);
    return cluster_finish((Cluster *)store, error);
}

bool clickhouse_drop_pieces(Store *store, int64_t before_ns, GError **error)
{
    drop_below((Cluster *)store, "pieces", "received_ns", before_ns);
    return cluster_finish((Cluster *)store, error);
}

static void drop_details(Cluster *cluster, int64_t before_ns)
{
    g_auto(Rows) rows =
        cluster_select(cluster, "SELECT phase FROM phases GROUP BY phase HAVING max(start_ns) < %" PRId64, before_ns);
    g_autoptr(GArray) phases = g_array_new(FALSE, FALSE, sizeof(Key));
    while (rows_remain(&rows))
        g_array_append_vals(phases, &(Key){take_number(&rows)}, 1);
    for (guint first = 0; first < phases->len; first += KEYS_IN_A_QUERY) {
        g_autofree char *list = sql_of_keys(phases, first);
        g_autofree char *condition = g_strdup_printf("start_ns < %" PRId64 " AND phase IN (%s)", before_ns, list);
        drop(cluster, "details", condition);
    }
}

bool clickhouse_drop_batches(Store *store, int64_t before_ns, GError **error)
{
    Cluster *cluster = (Cluster *)store;
    drop_below(cluster, "receipts", "start_ns", before_ns);
    drop_below(cluster, "batches", "start_ns", before_ns);
    drop_details(cluster, before_ns);
    drop_below(cluster, "phases", "start_ns", before_ns);
    return cluster_finish(cluster, error);
}

bool clickhouse_has_definitions(Store *store, int64_t before_day, bool *has_any, GError **error)
{
    *has_any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(definition_tables) && !*has_any; i++)
        *has_any = cluster_count((Cluster *)store, "SELECT count() FROM %s WHERE day < %" PRId64, definition_tables[i],
                                 before_day);
    return cluster_finish((Cluster *)store, error);
}

bool clickhouse_drop_definitions(Store *store, int64_t before_day, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(definition_tables); i++)
        drop_below((Cluster *)store, definition_tables[i], "day", before_day);
    return cluster_finish((Cluster *)store, error);
}

#include "base/scoped.h"
#include "fleet/collector/clickhouse/cluster.h"

#include <inttypes.h>

enum {
    MOST_FRAMES_AHEAD = 1000 * 1000
};

bool clickhouse_read_dictionary(Store *store, uint64_t stream, int64_t since_ns, GByteArray *dictionary, GError **error)
{
    g_auto(Rows) rows = cluster_select((Cluster *)store,
                                       "SELECT place, bytes FROM pieces WHERE stream = %" PRIu64
                                       " AND received_ns >= %" PRId64 " ORDER BY place",
                                       stream, since_ns);
    while (rows_remain(&rows)) {
        uint64_t offset = take_number(&rows);
        Reader piece = take_bytes(&rows);
        dictionary_extend(dictionary, offset, piece.bytes, piece.left);
    }
    return cluster_finish((Cluster *)store, error);
}

static GStrv take_labels(Rows *rows)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (uint64_t count = take_length(rows); count > 0 && rows_remain(rows); count--)
        g_ptr_array_add(labels, take_text(rows));
    g_ptr_array_add(labels, NULL);
    return (GStrv)g_ptr_array_steal(labels, NULL);
}

bool clickhouse_read_sightings(Store *store, GArray *sightings, GError **error)
{
    g_auto(Rows) rows = cluster_select((Cluster *)store, "SELECT service, version, labels, device, max(start_ns)"
                                                         " FROM batches GROUP BY service, version, labels, device");
    while (rows_remain(&rows)) {
        Sighting sighting = {.source.service = take_text(&rows)};
        sighting.source.version = take_text(&rows);
        sighting.source.labels = take_labels(&rows);
        sighting.device = take_number(&rows);
        sighting.last_start_ns = take_time(&rows);
        g_array_append_val(sightings, sighting);
    }
    return cluster_finish((Cluster *)store, error);
}

static void take_frame(Rows *rows, Digest *found)
{
    DigestFrame frame = {.caller = take_number(rows)};
    frame.function = take_number(rows);
    frame.offset = (int32_t)take_number(rows);
    digest_add_frame(found, frame);
}

static void take_function(Rows *rows, Digest *found)
{
    DigestFunction function = {.module = take_number(rows)};
    function.entry_addr = take_number(rows);
    function.is_system = take_number(rows);
    g_autofree char *name = take_text(rows);
    function.name = *name ? name : NULL;
    digest_add_function(found, function);
}

static void take_module(Rows *rows, Digest *found)
{
    g_autofree char *path = take_text(rows);
    g_autofree char *build_id = take_text(rows);
    digest_add_module(found, (DigestModule){0, path, *build_id ? build_id : NULL});
}

static const struct {
    const char *query;
    void (*take)(Rows *rows, Digest *found);
} kinds[] = {
    [DEFINITION_FRAME] = {"SELECT DISTINCT caller, callee, site FROM frames", take_frame},
    [DEFINITION_FUNCTION] = {"SELECT DISTINCT module, entry_addr, is_system, name FROM functions", take_function},
    [DEFINITION_MODULE] = {"SELECT DISTINCT path, build_id FROM modules", take_module},
};

/* A query for each level of the stacks would take too long, and frames mostly came with the release that uses them. */
static void read_frames_ahead(Cluster *cluster, const Source *source, Digest *found)
{
    g_autofree char *release = sql_of_release(source);
    g_auto(Rows) rows =
        cluster_select(cluster, "%s WHERE %s LIMIT %d", kinds[DEFINITION_FRAME].query, release, MOST_FRAMES_AHEAD);
    while (rows_remain(&rows))
        take_frame(&rows, found);
}

bool clickhouse_read_definitions(Store *store, const Selection *selection, DefinitionKind kind, const GArray *keys,
                                 Digest *found, GError **error)
{
    Cluster *cluster = (Cluster *)store;
    if (kind == DEFINITION_FRAME && found->frames->len == 0)
        read_frames_ahead(cluster, &selection->source, found);
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(Key));
    EACH_ITEM (Key, key, keys)
        if (kind != DEFINITION_FRAME || !digest_frame(found, *key))
            g_array_append_val(missing, *key);
    for (guint first = 0; first < missing->len; first += KEYS_IN_A_QUERY) {
        g_autofree char *list = sql_of_keys(missing, first);
        g_auto(Rows) rows =
            cluster_select(cluster, "%s WHERE key IN (SELECT toUInt64(" SQL_ITEMS "))", kinds[kind].query, list);
        while (rows_remain(&rows))
            kinds[kind].take(&rows, found);
    }
    return cluster_finish(cluster, error);
}

bool clickhouse_list_debug_files(Store *store, GArray *files, GError **error)
{
    g_auto(Rows) rows =
        cluster_select((Cluster *)store, "SELECT build_id, max(received_ns) AS last_ns, argMax(size, received_ns)"
                                         " FROM debug_files GROUP BY build_id ORDER BY last_ns DESC");
    while (rows_remain(&rows)) {
        g_autofree char *build_id = take_text(&rows);
        DebugFile file = {.received_ns = take_time(&rows)};
        file.bytes = take_number(&rows);
        g_strlcpy(file.build_id, build_id, sizeof file.build_id);
        g_array_append_val(files, file);
    }
    return cluster_finish((Cluster *)store, error);
}

bool clickhouse_read_debug_file(Store *store, const char *build_id, GByteArray *bytes, GError **error)
{
    g_autofree char *literal = sql_string(build_id);
    g_auto(Rows) rows =
        cluster_select((Cluster *)store,
                       "SELECT bytes FROM debug_files WHERE build_id = %s ORDER BY received_ns DESC LIMIT 1", literal);
    Reader file = rows_remain(&rows) ? take_bytes(&rows) : (Reader){0};
    rows_end(&rows);
    g_byte_array_append(bytes, file.bytes, file.left);
    return cluster_finish((Cluster *)store, error);
}

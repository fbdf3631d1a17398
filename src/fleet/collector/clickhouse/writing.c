/* A group of batches takes one insertion for each table. Whatever a row refers to goes in before it. */
#include "base/clock.h"
#include "base/keys.h"
#include "base/scoped.h"
#include "fleet/collector/clickhouse/cluster.h"

#include <inttypes.h>

/* Puts a field of each row that the array points at, as a column of a Nested. */
#define PUT_COLUMN(out, rows, Type, field) put_column(out, rows, offsetof(Type, field), sizeof(((Type *)0)->field))

static void put_column(GString *out, const GPtrArray *rows, size_t offset, size_t size)
{
    put_length(out, rows ? rows->len : 0);
    for (guint i = 0; rows && i < rows->len; i++)
        put_number(out, reader_unsigned(&(Reader){(const uint8_t *)rows->pdata[i] + offset, .left = size}, size));
}

/* In the order of their insertion. */
enum {
    MODULES,
    FUNCTIONS,
    FRAMES,
    PIECES,
    PHASES,
    DETAILS,
    BATCHES,
    RECEIPTS,
    TABLE_COUNT,
};

typedef struct {
    GString *rows[TABLE_COUNT];
    int64_t day;
} Group;

static Group group_new(int64_t day)
{
    static const char *const names[TABLE_COUNT] = {"modules", "functions", "frames",  "pieces",
                                                   "phases",  "details",   "batches", "receipts"};
    Group group = {.day = day};
    for (int i = 0; i < TABLE_COUNT; i++)
        group.rows[i] = insertion_new(names[i]);
    return group;
}

static bool group_insert(Group *group, Cluster *cluster, GError **error)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        cluster_insert(cluster, group->rows[i]);
    return cluster_finish(cluster, error);
}

static GString *group_start_row(const Group *group, int table, const Source *source)
{
    GString *out = group->rows[table];
    put_number(out, group->day);
    if (source) {
        put_text(out, source->service);
        put_text(out, source->version);
    }
    return out;
}

static void add_definitions(const Group *group, const Source *source, const Digest *digest)
{
    EACH_ITEM (DigestModule, module, digest->modules) {
        GString *out = group_start_row(group, MODULES, source);
        put_number(out, module->key);
        put_text(out, module->path);
        put_text(out, module->build_id);
    }
    EACH_ITEM (DigestFunction, function, digest->functions) {
        GString *out = group_start_row(group, FUNCTIONS, source);
        PUT_NUMBERS(out, function->key, function->module, function->entry_addr, function->is_system);
        put_text(out, function->name);
    }
    EACH_ITEM (DigestFrame, frame, digest->frames)
        PUT_NUMBERS(group_start_row(group, FRAMES, source), frame->key, frame->caller, frame->function, frame->offset);
}

static void add_piece(const Group *group, const Delivery *delivery)
{
    size_t size = 0;
    const void *bytes = delivery->addition ? g_bytes_get_data(delivery->addition, &size) : NULL;
    if (size == 0)
        return;
    GString *out = group_start_row(group, PIECES, NULL);
    PUT_NUMBERS(out, delivery->stream, delivery->offset, delivery->received_ns);
    put_bytes(out, bytes, size);
}

/* From a phase to pointers at its rows, each of which starts with the phase. */
static GHashTable *rows_by_phase(GArray *rows)
{
    GHashTable *lists = g_hash_table_new_full(pair_hash, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < rows->len; i++) {
        Key *row = (Key *)(void *)(rows->data + i * g_array_get_element_size(rows));
        GPtrArray *list = g_hash_table_lookup(lists, (void *)*row);
        if (!list)
            g_hash_table_insert(lists, (void *)*row, list = g_ptr_array_new());
        g_ptr_array_add(list, row);
    }
    return lists;
}

static void put_sampled(GString *out, const GPtrArray *details, const GPtrArray *calls)
{
    PUT_COLUMN(out, details, DigestDetail, stack);
    PUT_COLUMN(out, details, DigestDetail, bucket);
    PUT_COLUMN(out, details, DigestDetail, samples);
    PUT_COLUMN(out, details, DigestDetail, weight_ns);
    PUT_COLUMN(out, calls, DigestCalls, function);
    PUT_COLUMN(out, calls, DigestCalls, calls);
    PUT_COLUMN(out, calls, DigestCalls, cpu_ns);
}

static void put_usages(GString *out, const Digest *digest)
{
    g_autoptr(GPtrArray) usages = g_ptr_array_new();
    EACH_ITEM (DigestUsage, usage, digest->usages)
        g_ptr_array_add(usages, usage);
    PUT_COLUMN(out, usages, DigestUsage, phase);
    PUT_COLUMN(out, usages, DigestUsage, family);
    PUT_COLUMN(out, usages, DigestUsage, intervals);
    PUT_COLUMN(out, usages, DigestUsage, intervals_profiled);
    PUT_COLUMN(out, usages, DigestUsage, cpu_ns);
    put_length(out, usages->len);
    EACH_POINTER (DigestUsage, usage, usages) {
        uint32_t hits[SIGNATURE_BUCKETS];
        for (int i = 0; i < SIGNATURE_BUCKETS; i++)
            hits[i] = GUINT32_TO_LE(MIN(usage->signature.hits[i], UINT32_MAX));
        put_length(out, SIGNATURE_BUCKETS);
        g_string_append_len(out, (const char *)hits, sizeof hits);
    }
}

static GString *start_attempt(const Group *group, int table, const Batch *batch, uint64_t attempt)
{
    GString *out = group_start_row(group, table, &batch->source);
    PUT_NUMBERS(out, batch->device, batch->sequence, attempt, batch->start_unix_ns);
    return out;
}

static void add_batch(const Group *group, const Batch *batch, uint64_t body_bytes)
{
    uint64_t attempt = (uint64_t)g_random_int() << 32 | g_random_int();
    g_autoptr(GHashTable) details = rows_by_phase(batch->digest->details);
    g_autoptr(GHashTable) calls = rows_by_phase(batch->digest->calls);
    g_autoptr(GArray) phases = phases_named(batch->digest);
    EACH_ITEM (Key, phase, phases) {
        PUT_NUMBERS(group_start_row(group, PHASES, &batch->source), *phase, batch->start_unix_ns);
        if (!g_hash_table_contains(details, (void *)*phase) && !g_hash_table_contains(calls, (void *)*phase))
            continue;
        GString *out = start_attempt(group, DETAILS, batch, attempt);
        put_number(out, *phase);
        put_sampled(out, g_hash_table_lookup(details, (void *)*phase), g_hash_table_lookup(calls, (void *)*phase));
    }
    GString *out = start_attempt(group, BATCHES, batch, attempt);
    PUT_NUMBERS(out, batch->duration_ns, batch->dropped, body_bytes);
    put_length(out, g_strv_length(batch->source.labels));
    for (char **label = batch->source.labels; *label; label++)
        put_text(out, *label);
    put_usages(out, batch->digest);
    put_sampled(out, g_hash_table_lookup(details, (void *)NO_PHASE), g_hash_table_lookup(calls, (void *)NO_PHASE));
    PUT_NUMBERS(group_start_row(group, RECEIPTS, NULL), batch->device, batch->sequence, batch->start_unix_ns);
}

static char *receipt_text(uint64_t sequence, uint64_t device)
{
    return g_strdup_printf("%" PRIu64 ":%" PRIu64, sequence, device);
}

static void read_receipts(Cluster *cluster, const GPtrArray *deliveries, guint first, GHashTable *receipts)
{
    g_autoptr(GString) pairs = g_string_new(NULL);
    for (guint i = first; i < MIN(deliveries->len, first + KEYS_IN_A_QUERY); i++) {
        const Batch *batch = ((const Delivery *)deliveries->pdata[i])->batch;
        g_autofree char *pair = receipt_text(batch->sequence, batch->device);
        g_string_append_printf(pairs, "%s%s", i > first ? "," : "", pair);
    }
    g_auto(Rows) rows = cluster_select(
        cluster,
        "SELECT sequence, device FROM receipts WHERE (sequence, device) IN"
        " (SELECT toUInt64(pair[1]), toUInt64(pair[2]) FROM (SELECT splitByChar(':', " SQL_ITEMS ") AS pair))",
        pairs->str);
    while (rows_remain(&rows)) {
        uint64_t sequence = take_number(&rows);
        g_hash_table_add(receipts, receipt_text(sequence, take_number(&rows)));
    }
}

/* Queries would count a retry once even so, but only where their range held both its dates. */
static void mark_retries(Cluster *cluster, const GPtrArray *deliveries)
{
    g_autoptr(GHashTable) receipts = text_numbers_new();
    for (guint first = 0; first < deliveries->len; first += KEYS_IN_A_QUERY)
        read_receipts(cluster, deliveries, first, receipts);
    EACH_POINTER (Delivery, delivery, deliveries)
        delivery->is_retry =
            !g_hash_table_add(receipts, receipt_text(delivery->batch->sequence, delivery->batch->device));
}

bool clickhouse_add(Store *store, const GPtrArray *deliveries, GError **error)
{
    Cluster *cluster = (Cluster *)store;
    mark_retries(cluster, deliveries);
    Group group = group_new(((const Delivery *)deliveries->pdata[0])->received_ns / DAYS);
    EACH_POINTER (Delivery, delivery, deliveries) {
        add_definitions(&group, &delivery->batch->source, delivery->batch->digest);
        add_piece(&group, delivery);
        if (!delivery->is_retry)
            add_batch(&group, delivery->batch, delivery->body_bytes);
    }
    return group_insert(&group, cluster, error);
}

bool clickhouse_renew_definitions(Store *store, const Source *user, const Digest *digest, int64_t day, GError **error)
{
    Group group = group_new(day);
    add_definitions(&group, user, digest);
    return group_insert(&group, (Cluster *)store, error);
}

bool clickhouse_put_debug_file(Store *store, const DebugFile *file, const void *bytes, GError **error)
{
    GString *out = insertion_new("debug_files");
    put_number(out, file->received_ns / DAYS);
    put_text(out, file->build_id);
    PUT_NUMBERS(out, file->received_ns, file->bytes);
    put_bytes(out, bytes, file->bytes);
    cluster_insert((Cluster *)store, out);
    return cluster_finish((Cluster *)store, error);
}

#include "fleet/collector/store.h"

#include "base/keys.h"
#include "base/scoped.h"

Store *store_open(const StoreOptions *options, GError **error)
{
    return options->urls ? clickhouse_store_open(options, error) : sqlite_store_open(options, error);
}

void store_close(Store *store)
{
    store->methods->close(store);
    g_free(store->name);
    g_free(store);
}

/* Keys to look up. None is asked for twice, since a store may lack it. */
typedef struct {
    Store *store;
    const Selection *selection;
    Digest *found;
    GHashTable *asked;
    GArray *keys;
} Search;

static void want(const Search *search, Key key, const void *row)
{
    if (key && !row && g_hash_table_add(search->asked, (void *)key))
        g_array_append_val(search->keys, key);
}

static bool look_up(const Search *search, DefinitionKind kind, GError **error)
{
    bool is_read =
        search->keys->len == 0 || search->store->methods->read_definitions(search->store, search->selection, kind,
                                                                           search->keys, search->found, error);
    g_array_set_size(search->keys, 0);
    return is_read;
}

static bool find_frames(const Search *search, const Digest *sums, GError **error)
{
    const GArray *frames = search->found->frames;
    EACH_ITEM (DigestDetail, detail, sums->details)
        want(search, detail->stack, NULL);
    for (guint seen = 0; search->keys->len > 0;) {
        if (!look_up(search, DEFINITION_FRAME, error))
            return false;
        for (; seen < frames->len; seen++) {
            Key caller = g_array_index(frames, DigestFrame, seen).caller;
            want(search, caller, digest_frame(search->found, caller));
        }
    }
    return true;
}

static bool find_functions_and_modules(const Search *search, const Digest *sums, GError **error)
{
    EACH_ITEM (DigestFrame, frame, search->found->frames)
        want(search, frame->function, NULL);
    EACH_ITEM (DigestCalls, calls, sums->calls)
        want(search, calls->function, NULL);
    if (!look_up(search, DEFINITION_FUNCTION, error))
        return false;
    g_hash_table_remove_all(search->asked);
    EACH_ITEM (DigestFunction, function, search->found->functions)
        want(search, function->module, NULL);
    return look_up(search, DEFINITION_MODULE, error);
}

static bool add_definitions(Store *store, const Selection *selection, Digest *sums, GError **error)
{
    g_autoptr(Digest) found = digest_new();
    g_autoptr(GHashTable) asked = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(Key));
    Search search = {store, selection, found, asked, keys};
    if (!find_frames(&search, sums, error) || !find_functions_and_modules(&search, sums, error))
        return false;
    EACH_ITEM (DigestDetail, detail, sums->details)
        digest_copy_stack(sums, found, detail->stack);
    EACH_ITEM (DigestCalls, calls, sums->calls)
        digest_copy_function(sums, found, calls->function);
    return true;
}

Merge *store_merge(Store *store, const Selection *selection, GError **error)
{
    g_autoptr(Merge) merge = merge_new();
    bool is_read = store->methods->read_sums(store, selection, merge, error) &&
                   add_definitions(store, selection, merge->digest, error);
    return is_read ? g_steal_pointer(&merge) : NULL;
}

static void sighting_clear(void *sighting)
{
    source_clear(&((Sighting *)sighting)->source);
}

GArray *store_sightings(Store *store, GError **error)
{
    g_autoptr(GArray) sightings = g_array_new(FALSE, FALSE, sizeof(Sighting));
    g_array_set_clear_func(sightings, sighting_clear);
    return store->methods->read_sightings(store, sightings, error) ? g_steal_pointer(&sightings) : NULL;
}

GArray *store_debug_files(Store *store, GError **error)
{
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(DebugFile));
    return store->methods->list_debug_files(store, files, error) ? g_steal_pointer(&files) : NULL;
}

bool store_check_version(const Store *store, int64_t version, GError **error)
{
    return version <= STORE_VERSION ||
           fail(error, SONDE_ERROR_FORMAT,
                "%s was written by a newer sonde (store version %" G_GINT64_FORMAT "); upgrade to use it", store->name,
                version);
}

void dictionary_extend(GByteArray *dictionary, uint64_t offset, const void *bytes, size_t size)
{
    if (offset == dictionary->len && offset + size <= WIRE_MOST_DICTIONARY_BYTES)
        g_byte_array_append(dictionary, bytes, size);
}

void held_add_bucket(GArray *held, Key phase, uint64_t bucket, double samples)
{
    if (held->len == 0 || g_array_index(held, HeldPhase, held->len - 1).phase != phase)
        g_array_append_vals(held, &(HeldPhase){.phase = phase}, 1);
    HeldPhase *last = &g_array_index(held, HeldPhase, held->len - 1);
    uint64_t count = (uint64_t)MIN(samples, (double)WIRE_MOST_SUM / DETAIL_BUCKETS / MOST_HELD_PHASES);
    last->samples += count;
    last->signature.hits[bucket % SIGNATURE_BUCKETS] += count;
}

static void name_phase(GArray *phases, GHashTable *seen, Key phase)
{
    if (phase != NO_PHASE && g_hash_table_add(seen, (void *)phase))
        g_array_append_val(phases, phase);
}

GArray *phases_named(const Digest *digest)
{
    GArray *phases = g_array_new(FALSE, FALSE, sizeof(Key));
    g_autoptr(GHashTable) seen = g_hash_table_new(pair_hash, NULL);
    EACH_ITEM (DigestUsage, usage, digest->usages)
        name_phase(phases, seen, usage->phase);
    EACH_ITEM (DigestDetail, detail, digest->details)
        name_phase(phases, seen, detail->phase);
    EACH_ITEM (DigestCalls, calls, digest->calls)
        name_phase(phases, seen, calls->phase);
    return phases;
}

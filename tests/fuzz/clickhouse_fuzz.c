/* Has the ClickHouse store read any replies, and makes a profile of a merge that it accepts.
 * An input's first byte chooses the method. The rest is a script of replies. */
#include "../support/scripted_client.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "fleet/collector/store.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static const Selection selection = {{"shop", "1", (char *[]){NULL}}, .to_ns = DAYS};

static bool read_merge(Store *store, GError **error)
{
    g_autoptr(Merge) merge = store_merge(store, &selection, error);
    g_autoptr(Draft) draft = merge ? merge_rebuild(merge, &selection, error) : NULL;
    return draft != NULL;
}

static bool read_held(Store *store, GError **error)
{
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(HeldPhase));
    if (!store->methods->read_held(store, &selection.source, held, error))
        return false;
    EACH_ITEM (HeldPhase, phase, held)
        require(phase->samples <= WIRE_MOST_SUM && phase->samples == signature_total(&phase->signature));
    return true;
}

static bool read_sightings(Store *store, GError **error)
{
    g_autoptr(GArray) sightings = store_sightings(store, error);
    if (sightings)
        EACH_ITEM (Sighting, sighting, sightings)
            g_free(unix_time_text(sighting->last_start_ns));
    return sightings != NULL;
}

static bool read_bytes(Store *store, GError **error)
{
    g_autoptr(GArray) files = store_debug_files(store, error);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    return files && store->methods->read_dictionary(store, 1, 0, bytes, error) &&
           store->methods->read_debug_file(store, "ab", bytes, error);
}

static bool prepare_and_drop(Store *store, GError **error)
{
    return store->methods->prepare(store, error) && store->methods->drop_batches(store, DAYS, error);
}

static bool add(Store *store, GError **error)
{
    g_autoptr(Digest) digest = digest_new();
    Batch batch = {.source = selection.source, .digest = digest};
    g_autoptr(GPtrArray) deliveries = g_ptr_array_new();
    g_ptr_array_add(deliveries, &(Delivery){.batch = &batch});
    return store->methods->add(store, deliveries, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool (*const uses[])(Store *, GError **) = {read_merge, read_held,        read_sightings,
                                                       read_bytes, prepare_and_drop, add};
    if (size == 0)
        return 0;
    scripted_client_load(data + 1, size - 1);
    StoreOptions options = {.urls = (char *[]){"a script", NULL}, .database = "sonde"};
    g_autoptr(Store) store = store_open(&options, NULL);
    g_autoptr(GError) error = NULL;
    bool has_worked = uses[data[0] % G_N_ELEMENTS(uses)](store, &error);
    require(has_worked == !error);
    return 0;
}

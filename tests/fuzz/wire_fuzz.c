/* Feeds the protocol's decoders any body. One that is accepted must keep to the limits and survive being sent again. */
#include "base/scoped.h"
#include "fleet/wire_format.h"

#include <stdlib.h>

enum {
    MOST_FORGED_ENTRIES = 300
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* The last key is chosen to give the checksum that the body asks for. Some frames are at the limit of depth. */
static GBytes *forge_dictionary(const Parcel *parcel)
{
    size_t count = MIN(parcel->dictionary_bytes / sizeof(DictionaryEntry), MOST_FORGED_ENTRIES);
    Reader preface = wire_reader(parcel->plain);
    reader_uleb(&preface);
    reader_take(&preface, sizeof(Key));
    uint64_t wanted = reader_unsigned(&preface, sizeof(Key));
    uint64_t checksum = 0;
    DictionaryEntry *entries = g_new(DictionaryEntry, count);
    for (size_t i = 0; i < count; i++) {
        Key key = i + 1 < count ? i + 1 : wanted - checksum_with(checksum, 0);
        entries[i] = (DictionaryEntry){key, i % 4 == 3 ? KIND_FRAME + WIRE_MOST_DEPTH - 1 : i % 4};
        checksum = checksum_with(checksum, key);
    }
    return g_bytes_new_take(entries, count * sizeof *entries);
}

typedef struct {
    uint64_t cpu_ns, hits, samples, weight_ns, calls;
} Totals;

static void add(uint64_t *sum, uint64_t part)
{
    require(part <= WIRE_MOST_SUM && (*sum += part) <= WIRE_MOST_SUM);
}

static Totals checked_totals(const Digest *digest)
{
    Totals totals = {0};
    EACH_ITEM (DigestUsage, usage, digest->usages) {
        add(&totals.cpu_ns, usage->cpu_ns);
        add(&totals.hits, signature_total(&usage->signature));
    }
    EACH_ITEM (DigestDetail, detail, digest->details) {
        require(detail->bucket < DETAIL_BUCKETS);
        add(&totals.samples, detail->samples);
        add(&totals.weight_ns, detail->weight_ns);
    }
    EACH_ITEM (DigestCalls, calls, digest->calls)
        add(&totals.calls, calls->calls);
    return totals;
}

static void check_sent_again(const Batch *batch, Totals totals)
{
    g_autoptr(GBytes) body = wire_encode(batch, NULL, NULL);
    require(body);
    g_autoptr(Parcel) parcel = wire_open(g_bytes_get_data(body, NULL), g_bytes_get_size(body), NULL);
    g_autoptr(Batch) again = wire_decode(parcel, NULL, NULL, NULL);
    require(again && again->digest->details->len == batch->digest->details->len);
    Totals later = checked_totals(again->digest);
    require(memcmp(&later, &totals, sizeof totals) == 0);
    EACH_ITEM (DigestFrame, frame, batch->digest->frames)
        require(digest_frame(again->digest, frame->key));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) held = wire_decode_held(data, size, NULL);
    require(!held || held->len <= WIRE_MOST_PHASES);
    g_autoptr(Parcel) parcel = wire_open(data, size, NULL);
    if (!parcel)
        return 0;
    g_autoptr(GBytes) dictionary = forge_dictionary(parcel);
    g_autoptr(GBytes) addition = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(Batch) batch = wire_decode(parcel, dictionary, &addition, &error);
    require(batch ? !error : error && error->domain == WIRE_ERROR);
    if (!batch)
        return 0;
    Totals totals = checked_totals(batch->digest);
    if (!parcel->dictionary_bytes)
        check_sent_again(batch, totals);
    return 0;
}

#include "fleet/wire_format.h"
#include "profile/packing.h"

#include <math.h>

enum {
    SCALED_HITS = 1000,
    TAG_DIGITS = 12
};

static Signature scaled_down(Signature signature)
{
    double total = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        total += (double)signature.hits[bucket];
    for (int bucket = 0; total > SCALED_HITS && bucket < SIGNATURE_BUCKETS; bucket++)
        signature.hits[bucket] = llround((double)signature.hits[bucket] / total * SCALED_HITS);
    return signature;
}

GBytes *wire_encode_held(const GArray *held)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    guint count = MIN(held->len, WIRE_MOST_PHASES);
    pack_append(bytes, count);
    for (guint i = 0; i < count; i++) {
        const HeldPhase *phase = &g_array_index(held, HeldPhase, i);
        Signature signature = scaled_down(phase->signature);
        wire_put_key(bytes, phase->phase);
        pack_append(bytes, MIN(phase->samples, WIRE_MOST_SUM));
        wire_put_signature(bytes, &signature);
    }
    return wire_seal(&bytes, 1, true);
}

GArray *wire_decode_held(const void *body, size_t size, GError **error)
{
    g_autoptr(GBytes) plain = wire_unseal(body, size, error);
    if (!plain)
        return NULL;
    Reader reader = wire_reader(plain);
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(HeldPhase));
    uint64_t count = reader_uleb(&reader);
    while (held->len < MIN(count, WIRE_MOST_PHASES) && !reader.failed) {
        HeldPhase phase = {.phase = reader_unsigned(&reader, sizeof(Key))};
        phase.samples = wire_read_summand(&reader, &(uint64_t){0});
        phase.signature = wire_read_signature(&reader, &(uint64_t){0});
        g_array_append_val(held, phase);
    }
    if (!reader.failed && !reader_has_more(&reader) && held->len == count)
        return g_steal_pointer(&held);
    wire_refuse(error, WIRE_MALFORMED, "the list of phases is damaged or cut short");
    return NULL;
}

char *wire_etag(GBytes *body)
{
    g_autofree char *digits = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, body);
    return g_strdup_printf("\"%.*s\"", TAG_DIGITS, digits);
}

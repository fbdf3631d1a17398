/* The `sums` of a batch, which are part of the store's format. Each row is a tag and its fields: keys in eight bytes,
 * and numbers in LEB128. */
#include "base/scoped.h"
#include "binary/reader.h"
#include "fleet/collector/sqlite/database.h"
#include "profile/packing.h"

enum {
    TAG_USAGE,
    TAG_DETAIL,
    TAG_CALLS,
};

static void pack_key(GByteArray *bytes, Key key)
{
    g_byte_array_append(bytes, (const uint8_t *)&(uint64_t){GUINT64_TO_LE(key)}, sizeof key);
}

/* A signature is a bit for each bucket that has hits, and then those. */
void usage_pack(GByteArray *bytes, const DigestUsage *usage)
{
    uint64_t filled = 0;
    for (int i = 0; i < SIGNATURE_BUCKETS; i++)
        filled |= (uint64_t)(usage->signature.hits[i] != 0) << i;
    pack_append(bytes, TAG_USAGE);
    pack_key(bytes, usage->phase);
    pack_append(bytes, usage->family ^ usage->phase);
    pack_append(bytes, usage->intervals);
    pack_append(bytes, usage->intervals_profiled);
    pack_append(bytes, usage->cpu_ns);
    pack_key(bytes, filled);
    for (; filled; filled &= filled - 1)
        pack_append(bytes, usage->signature.hits[__builtin_ctzll(filled)]);
}

GByteArray *sums_pack(const Digest *digest)
{
    GByteArray *bytes = g_byte_array_sized_new(1);
    EACH_ITEM (DigestUsage, usage, digest->usages)
        usage_pack(bytes, usage);
    EACH_ITEM (DigestDetail, detail, digest->details) {
        if (detail->phase != NO_PHASE)
            continue;
        pack_append(bytes, TAG_DETAIL);
        pack_key(bytes, detail->stack);
        pack_append(bytes, detail->bucket);
        pack_append(bytes, detail->samples);
        pack_append(bytes, detail->weight_ns);
    }
    EACH_ITEM (DigestCalls, calls, digest->calls) {
        if (calls->phase != NO_PHASE)
            continue;
        pack_append(bytes, TAG_CALLS);
        pack_key(bytes, calls->function);
        pack_append(bytes, calls->calls);
        pack_append(bytes, calls->cpu_ns);
    }
    return bytes;
}

static int64_t unpack_sum(Reader *reader, Merge *merge)
{
    return merge_admit(merge, (double)reader_uleb(reader));
}

static uint64_t unpack_onto(Reader *reader, uint64_t sum)
{
    sum += reader_uleb(reader);
    return MIN(sum, (uint64_t)MERGE_MOST_LOAD);
}

static void unpack_usage(Reader *reader, DigestUsage *usage)
{
    usage->phase = reader_unsigned(reader, sizeof(Key));
    usage->family = reader_uleb(reader) ^ usage->phase;
    usage->intervals = unpack_onto(reader, usage->intervals);
    usage->intervals_profiled = unpack_onto(reader, usage->intervals_profiled);
    usage->cpu_ns = (int64_t)unpack_onto(reader, usage->cpu_ns);
    for (uint64_t filled = reader_unsigned(reader, sizeof filled); filled; filled &= filled - 1) {
        uint64_t *hits = &usage->signature.hits[__builtin_ctzll(filled)];
        *hits = unpack_onto(reader, *hits);
    }
}

void usage_add_packed(DigestUsage *usage, const void *bytes, size_t size)
{
    Reader reader = reader_from((Reader){bytes, .left = size}, 1);
    unpack_usage(&reader, usage);
}

static void merge_usage(Reader *reader, int64_t first_boundary, int64_t last_boundary, Merge *merge)
{
    DigestUsage usage = {0};
    unpack_usage(reader, &usage);
    merge_add_usage(merge, &usage, first_boundary, last_boundary);
}

static void unpack_detail(Reader *reader, Merge *merge)
{
    DigestDetail detail = {.stack = reader_unsigned(reader, sizeof(Key))};
    detail.bucket = reader_uleb(reader) % DETAIL_BUCKETS;
    detail.samples = unpack_sum(reader, merge);
    detail.weight_ns = unpack_sum(reader, merge);
    digest_add_detail(merge->digest, &detail);
}

static void unpack_calls(Reader *reader, Merge *merge)
{
    DigestCalls calls = {.function = reader_unsigned(reader, sizeof(Key))};
    calls.calls = unpack_sum(reader, merge);
    calls.cpu_ns = unpack_sum(reader, merge);
    digest_add_calls(merge->digest, &calls);
}

bool sums_unpack(const void *bytes, size_t size, int64_t first_boundary, int64_t last_boundary, Merge *merge)
{
    Reader reader = {bytes, .left = size};
    while (reader_has_more(&reader)) {
        uint64_t tag = reader_uleb(&reader);
        if (tag == TAG_USAGE)
            merge_usage(&reader, first_boundary, last_boundary, merge);
        else if (tag == TAG_DETAIL)
            unpack_detail(&reader, merge);
        else if (tag == TAG_CALLS)
            unpack_calls(&reader, merge);
        else
            reader_fail(&reader);
    }
    return !reader.failed;
}

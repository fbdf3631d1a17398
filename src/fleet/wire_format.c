#include "fleet/wire_format.h"

#include "base/keys.h"
#include "profile/packing.h"

#include <zstd.h>

enum {
    COMPRESSED = 0x80, /* in the version's byte */
    HASTY_LEVEL = 1,
    STRONG_LEVEL = 15,
    WINDOW_LOG = 18, /* these two keep the compressor to about 1.5 MB */
    TABLE_LOG = 16,
    LEAST_BLOCK_BYTES = 200, /* a shorter column doesn't pay for code tables of its own */
};

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

G_DEFINE_QUARK(wire_error, wire_error)

bool wire_refuse(GError **error, WireStatus status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(WIRE_ERROR, (int)status, format, args));
    va_end(args);
    return false;
}

static ZSTD_CCtx *compressor_new(size_t plain_size, bool is_in_haste)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, is_in_haste ? HASTY_LEVEL : STRONG_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, TABLE_LOG);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_chainLog, TABLE_LOG);
    ZSTD_CCtx_setPledgedSrcSize(compressor, plain_size);
    return compressor;
}

/* False if the result doesn't fit. */
static bool compress_parts(GByteArray *const *parts, size_t count, bool is_in_haste, ZSTD_outBuffer *out)
{
    ZSTD_CCtx *compressor = compressor_new(out->size, is_in_haste);
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        ZSTD_inBuffer in = {parts[i]->data, parts[i]->len, 0};
        bool ends_block = i + 1 < count && MAX(parts[i]->len, parts[i + 1]->len) >= LEAST_BLOCK_BYTES;
        ZSTD_EndDirective next = i + 1 == count ? ZSTD_e_end : ends_block ? ZSTD_e_flush : ZSTD_e_continue;
        size_t left = ZSTD_compressStream2(compressor, out, &in, next);
        fits = !ZSTD_isError(left) && in.pos == in.size && (next == ZSTD_e_continue || left == 0);
    }
    ZSTD_freeCCtx(compressor);
    return fits;
}

GBytes *wire_seal(GByteArray *const *parts, size_t count, bool is_in_haste)
{
    size_t plain_size = 0;
    for (size_t i = 0; i < count; i++)
        plain_size += parts[i]->len;
    GByteArray *body = g_byte_array_set_size(g_byte_array_new(), 1 + plain_size);
    ZSTD_outBuffer out = {body->data + 1, plain_size, 0};
    bool is_compressed = compress_parts(parts, count, is_in_haste, &out);
    body->data[0] = WIRE_VERSION | (is_compressed ? COMPRESSED : 0);
    g_byte_array_set_size(body, 1 + (is_compressed ? out.pos : 0));
    for (size_t i = 0; !is_compressed && i < count; i++)
        g_byte_array_append(body, parts[i]->data, parts[i]->len);
    return g_byte_array_free_to_bytes(body);
}

/* The frame states its size, so a bomb is refused before any work. */
static GBytes *decompress(const void *frame, size_t size, GError **error)
{
    unsigned long long plain_size = ZSTD_getFrameContentSize(frame, size);
    if (plain_size == ZSTD_CONTENTSIZE_ERROR || plain_size == ZSTD_CONTENTSIZE_UNKNOWN) {
        wire_refuse(error, WIRE_MALFORMED, "the body is not a zstd frame that states its size");
        return NULL;
    }
    if (plain_size > WIRE_MOST_PLAIN_BYTES) {
        wire_refuse(error, WIRE_TOO_LARGE, "the body has over %d bytes once decompressed", WIRE_MOST_PLAIN_BYTES);
        return NULL;
    }
    g_autofree void *plain = g_malloc(plain_size);
    if (ZSTD_decompress(plain, plain_size, frame, size) == plain_size)
        return g_bytes_new_take(g_steal_pointer(&plain), plain_size);
    wire_refuse(error, WIRE_MALFORMED, "the body's compressed data is damaged or cut short");
    return NULL;
}

GBytes *wire_unseal(const void *body, size_t size, GError **error)
{
    const uint8_t *bytes = body;
    if (size == 0)
        wire_refuse(error, WIRE_MALFORMED, "the body is empty");
    else if (size > WIRE_MOST_BODY_BYTES)
        wire_refuse(error, WIRE_TOO_LARGE, "the body has over %d bytes", WIRE_MOST_BODY_BYTES);
    else if ((bytes[0] & ~COMPRESSED) != WIRE_VERSION)
        wire_refuse(error, WIRE_UNSUPPORTED,
                    "the body is of format %d, and this sonde reads %d; upgrade the older side", bytes[0] & ~COMPRESSED,
                    WIRE_VERSION);
    else
        return bytes[0] & COMPRESSED ? decompress(bytes + 1, size - 1, error) : g_bytes_new(bytes + 1, size - 1);
    return NULL;
}

Reader wire_reader(GBytes *bytes)
{
    return (Reader){.bytes = g_bytes_get_data(bytes, NULL), .left = g_bytes_get_size(bytes)};
}

void wire_put_key(GByteArray *bytes, Key key)
{
    g_byte_array_append(bytes, (const uint8_t *)&key, sizeof key);
}

void wire_put_text(GByteArray *bytes, const char *text)
{
    text = text ?: "";
    g_byte_array_append(bytes, (const uint8_t *)text, strlen(text) + 1);
}

void wire_put_signature(GByteArray *bytes, const Signature *signature)
{
    uint64_t present = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        present |= (uint64_t)(signature->hits[bucket] != 0) << bucket;
    pack_append(bytes, present);
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        if (signature->hits[bucket])
            pack_append(bytes, signature->hits[bucket]);
}

uint64_t wire_read_summand(Reader *reader, uint64_t *sum)
{
    uint64_t number = reader_uleb(reader);
    if (number > WIRE_MOST_SUM - *sum) {
        reader_fail(reader);
        return 0;
    }
    *sum += number;
    return number;
}

Signature wire_read_signature(Reader *reader, uint64_t *sum)
{
    Signature signature = {0};
    for (uint64_t present = reader_uleb(reader); present; present &= present - 1)
        signature.hits[__builtin_ctzll(present)] = wire_read_summand(reader, sum);
    return signature;
}

GHashTable *wire_last_buckets_new(void)
{
    return g_hash_table_new_full(pair_hash, NULL, NULL, g_free);
}

uint8_t *wire_last_bucket(GHashTable *by_function, Key function)
{
    uint8_t *bucket = g_hash_table_lookup(by_function, (void *)function);
    if (!bucket)
        g_hash_table_insert(by_function, (void *)function, bucket = g_new0(uint8_t, 1));
    return bucket;
}

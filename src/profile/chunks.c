#include "profile/chunks.h"

#include <libdeflate.h>

enum {
    FASTEST_LEVEL = 1,
    DEFLATE_MAX_RATIO = 1032,
};

typedef struct libdeflate_compressor Compressor;
typedef struct libdeflate_decompressor Decompressor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Compressor, libdeflate_free_compressor)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decompressor, libdeflate_free_decompressor)

/* In zlib's format, whose checksum catches damage that would still read as numbers. */
void chunk_insert(Inserter *inserter, ChunkKind kind, uint32_t number, const GByteArray *packed)
{
    g_autoptr(Compressor) compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    g_autoptr(Query) insert = NULL;
    if (inserter->status == SQLITE_OK)
        inserter->status =
            compressor ? sqlite3_prepare_v2(inserter->db, "INSERT INTO _chunks VALUES (?, ?, ?, ?)", -1, &insert, NULL)
                       : SQLITE_NOMEM;
    if (inserter->status != SQLITE_OK)
        return;
    size_t room = libdeflate_zlib_compress_bound(compressor, packed->len);
    g_autofree uint8_t *bytes = g_malloc(room);
    size_t size = libdeflate_zlib_compress(compressor, packed->data, packed->len, bytes, room);
    sqlite3_bind_int(insert, 1, kind);
    sqlite3_bind_int64(insert, 2, number);
    sqlite3_bind_int64(insert, 3, packed->len);
    inserter->status = sqlite3_bind_blob64(insert, 4, bytes, size, SQLITE_STATIC);
    if (inserter->status == SQLITE_OK) {
        sqlite3_step(insert);
        inserter->status = sqlite3_reset(insert);
    }
}

static bool inflate_row(Query *query, GByteArray *packed)
{
    int64_t size = sqlite3_column_int64(query, 0);
    const void *bytes = sqlite3_column_blob(query, 1);
    int64_t stored_size = sqlite3_column_bytes(query, 1);
    if (size <= 0 || size > MIN(stored_size * DEFLATE_MAX_RATIO, G_MAXINT))
        return false;
    g_byte_array_set_size(packed, (guint)size);
    g_autoptr(Decompressor) decompressor = libdeflate_alloc_decompressor();
    return decompressor && libdeflate_zlib_decompress(decompressor, bytes, (size_t)stored_size, packed->data,
                                                      packed->len, NULL) == LIBDEFLATE_SUCCESS;
}

GByteArray *chunk_fetch(Profile *profile, ChunkKind kind, uint32_t number)
{
    g_autoptr(Query) query = profile_query(profile, "SELECT size, bytes FROM _chunks WHERE kind = ? AND number = ?");
    sqlite3_bind_int(query, 1, kind);
    sqlite3_bind_int64(query, 2, number);
    GByteArray *packed = g_byte_array_new();
    if (profile_next_row(profile, query) && inflate_row(query, packed))
        return packed;
    profile_mark_damaged(profile, "a chunk of its counts is missing or corrupt");
    return g_byte_array_set_size(packed, 0);
}

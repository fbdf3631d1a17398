#include "base/gzip.h"

#include <libdeflate.h>

GBytes *gzip_compress(const void *bytes, size_t size, int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    g_assert(compressor);
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    void *packed = g_malloc(room);
    size_t packed_size = libdeflate_gzip_compress(compressor, bytes, size, packed, room);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(packed, packed_size);
}

/* Writes numbers as LEB128, which a Reader reads back. Make room first: nothing here checks for the end. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    PACKED_NUMBER_MAX_BYTES = 10,
    PACKED_BITS = 7,
    PACKED_MORE = 0x80,
};

/* Where to write up to so many numbers, at the array's end. */
static inline uint8_t *packing_start(GByteArray *bytes, size_t numbers)
{
    guint used = bytes->len;
    return g_byte_array_set_size(bytes, used + numbers * PACKED_NUMBER_MAX_BYTES)->data + used;
}

static inline void packing_end(GByteArray *bytes, const uint8_t *end)
{
    g_byte_array_set_size(bytes, end - bytes->data);
}

static inline void pack_unsigned(uint8_t **at, uint64_t number)
{
    for (; number >= PACKED_MORE; number >>= PACKED_BITS)
        *(*at)++ = (uint8_t)number | PACKED_MORE;
    *(*at)++ = (uint8_t)number;
}

static inline void pack_signed(uint8_t **at, int64_t number)
{
    for (; number < -PACKED_MORE / 2 || number >= PACKED_MORE / 2; number >>= PACKED_BITS)
        *(*at)++ = (uint8_t)number | PACKED_MORE;
    *(*at)++ = (uint8_t)number & ~PACKED_MORE;
}

/* One number, with its own room. */
static inline void pack_append(GByteArray *bytes, uint64_t number)
{
    uint8_t *at = packing_start(bytes, 1);
    pack_unsigned(&at, number);
    packing_end(bytes, at);
}

/* Writes the wire format of protocol buffers field by field, since a large profile's messages would not fit in memory
 * as a library's structures. */
#pragma once

#include "profile/packing.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    WIRE_BITS = 3,
};

static inline void protobuf_put_varint(GByteArray *out, uint64_t number)
{
    uint8_t *at = packing_start(out, 1);
    pack_unsigned(&at, number);
    packing_end(out, at);
}

static inline void protobuf_put_number(GByteArray *out, unsigned field, uint64_t number)
{
    protobuf_put_varint(out, field << WIRE_BITS | WIRE_NUMBER);
    protobuf_put_varint(out, number);
}

static inline void protobuf_put_bytes(GByteArray *out, unsigned field, const void *bytes, size_t size)
{
    protobuf_put_varint(out, field << WIRE_BITS | WIRE_BYTES);
    protobuf_put_varint(out, size);
    g_byte_array_append(out, bytes, (guint)size);
}

/* A nested message or a packed list. It is emptied, for the next one. */
static inline void protobuf_move_in(GByteArray *out, unsigned field, GByteArray *inner)
{
    protobuf_put_bytes(out, field, inner->data, inner->len);
    g_byte_array_set_size(inner, 0);
}

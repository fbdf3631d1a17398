/* Writes the wire format of protocol buffers field by field, since a large profile's messages would not fit in memory
 * as a library's structures. */
#pragma once

#include "profile/packing.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    WIRE_BITS = 3,
};

static inline void protobuf_put_number(GByteArray *out, unsigned field, uint64_t number)
{
    pack_append(out, field << WIRE_BITS | WIRE_NUMBER);
    pack_append(out, number);
}

static inline void protobuf_put_bytes(GByteArray *out, unsigned field, const void *bytes, size_t size)
{
    pack_append(out, field << WIRE_BITS | WIRE_BYTES);
    pack_append(out, size);
    g_byte_array_append(out, bytes, (guint)size);
}

/* A nested message or a packed list. It is emptied, for the next one. */
static inline void protobuf_move_in(GByteArray *out, unsigned field, GByteArray *inner)
{
    protobuf_put_bytes(out, field, inner->data, inner->len);
    g_byte_array_set_size(inner, 0);
}

#include "classfile/bytes.h"

enum {
    FIRST_ROOM = 1024,
    LARGEST_ROOM = 256 << 20, /* frames that are written out in full can grow with the square of a method's size */
};

static void grow(Writer *writer, size_t needed)
{
    size_t room = 2 * needed + FIRST_ROOM;
    uint8_t *bytes = room <= LARGEST_ROOM ? realloc(writer->bytes, room) : NULL;
    if (bytes)
        *writer = (Writer){bytes, writer->size, room, false};
    else
        writer->failed = true;
}

void write_bytes(Writer *writer, const void *bytes, size_t size)
{
    if (!writer->failed && size > writer->room - writer->size)
        grow(writer, writer->size + size);
    if (writer->failed || size == 0)
        return;
    memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
}

void write_u2_at(Writer *writer, size_t at, unsigned value)
{
    if (!writer->failed)
        memcpy(writer->bytes + at, &(uint16_t){__builtin_bswap16((uint16_t)value)}, 2);
}

size_t write_attribute_start(Writer *writer, uint16_t name_index)
{
    write_u2(writer, name_index);
    write_u4(writer, 0);
    return writer->size;
}

void write_attribute_end(Writer *writer, size_t mark)
{
    if (!writer->failed)
        memcpy(writer->bytes + mark - 4, &(uint32_t){__builtin_bswap32((uint32_t)(writer->size - mark))}, 4);
}

#include "binary/reader.h"

#include <dwarf.h>

enum {
    LEB_BITS = 7,
    LEB_MORE = 0x80,
    ENCODING_FORMAT_MASK = 0x0f,
};

static inline uint64_t read_leb(Reader *reader, unsigned *bits)
{
    uint64_t value = 0;
    uint64_t byte;
    size_t length = 0;
    *bits = 0;
    do {
        byte = length < reader->left ? reader->bytes[length] : 0;
        length++;
        if (*bits < 64) {
            value |= (byte & ~(uint64_t)LEB_MORE) << *bits;
            *bits += LEB_BITS;
        }
    } while (byte & LEB_MORE);
    reader_take(reader, length);
    return value;
}

uint64_t reader_uleb(Reader *reader)
{
    unsigned bits;
    return read_leb(reader, &bits);
}

int64_t reader_sleb(Reader *reader)
{
    unsigned bits;
    uint64_t value = read_leb(reader, &bits);
    if (bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

const char *reader_string(Reader *reader)
{
    size_t length = reader->left ? strnlen((const char *)reader->bytes, reader->left) : 0;
    Reader text = reader_take(reader, length + 1);
    return text.failed ? "" : (const char *)text.bytes;
}

uint64_t reader_encoded(Reader *reader, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return reader_unsigned(reader, 8);
    case DW_EH_PE_udata4:
        return reader_unsigned(reader, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)reader_unsigned(reader, 4);
    case DW_EH_PE_udata2:
        return reader_unsigned(reader, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)reader_unsigned(reader, 2);
    case DW_EH_PE_uleb128:
        return reader_uleb(reader);
    case DW_EH_PE_sleb128:
        return (uint64_t)reader_sleb(reader);
    default:
        reader_fail(reader);
        return 0;
    }
}

uint64_t reader_pointer(Reader *reader, uint8_t encoding)
{
    uint64_t field_addr = reader->addr;
    uint64_t value = reader_encoded(reader, encoding);
    switch (encoding & ~ENCODING_FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return value;
    case DW_EH_PE_pcrel:
        return value ? field_addr + value : 0;
    default:
        reader_fail(reader);
        return 0;
    }
}

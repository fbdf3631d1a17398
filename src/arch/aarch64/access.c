#include "arch/aarch64/encoding.h"

enum {
    AFTER_INDEXED = 1,
    BEFORE_INDEXED = 3,
};

static bool is_vector(uint32_t word)
{
    return field(word, 26, 1);
}

static void set_offset(Access *access, int64_t offset, unsigned indexing)
{
    access->offset = indexing == AFTER_INDEXED ? 0 : (int32_t)offset;
    access->base_change = indexing == AFTER_INDEXED || indexing == BEFORE_INDEXED ? (int32_t)offset : 0;
}

static void decode_pair(uint32_t word, Access *access)
{
    unsigned size = field(word, 30, 2);
    set_offset(access, signed_field(word, 15, 7) * (4 << (is_vector(word) ? size : size / 2)), field(word, 23, 2));
    access->count = !is_vector(word) && size == 2 ? 2 : 0;
    access->registers[1] = (int)field(word, 10, 5);
}

static void decode_single(uint32_t word, Access *access)
{
    unsigned size_bits = is_vector(word) && field(word, 23, 1) ? 4 : field(word, 30, 2);
    if (field(word, 24, 1))
        set_offset(access, field(word, 10, 12) << size_bits, 0);
    else
        set_offset(access, signed_field(word, 12, 9), field(word, 10, 2));
    access->count = !is_vector(word) && size_bits == 3 && !field(word, 23, 1);
}

bool access_decode(uint32_t word, Access *access)
{
    *access = (Access){base_register(word), .is_load = field(word, 22, 1), .registers = {first_register(word)}};
    if (matches(word, 0x3a000000, 0x28000000))
        decode_pair(word, access);
    else if (matches(word, 0x3b000000, 0x39000000) || matches(word, 0x3b200000, 0x38000000))
        decode_single(word, access);
    else
        return false;
    return true;
}

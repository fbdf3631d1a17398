#include "classfile/pool.h"

typedef struct {
    Name name;
    uint16_t index;
} KnownClass;

void pool_clear(Pool *pool)
{
    writer_clear(&pool->added);
    writer_clear(&pool->class_names);
}

static uint16_t start_constant(Pool *pool, ConstantTag tag)
{
    write_u1(&pool->added, tag);
    return (uint16_t)pool->count++;
}

uint16_t pool_add_text(Pool *pool, Name text)
{
    uint16_t index = start_constant(pool, CONSTANT_UTF8);
    write_u2(&pool->added, (unsigned)text.length);
    write_bytes(&pool->added, text.bytes, text.length);
    return index;
}

uint16_t pool_add_integer(Pool *pool, uint32_t value)
{
    uint16_t index = start_constant(pool, CONSTANT_INTEGER);
    write_u4(&pool->added, value);
    return index;
}

static uint16_t add_pair(Pool *pool, ConstantTag tag, uint16_t first, uint16_t second)
{
    uint16_t index = start_constant(pool, tag);
    write_u2(&pool->added, first);
    write_u2(&pool->added, second);
    return index;
}

uint16_t pool_add_method(Pool *pool, const char *owner, const char *name, const char *descriptor)
{
    uint16_t owner_index = pool_class(pool, name_of(owner));
    uint16_t name_index = pool_add_text(pool, name_of(name));
    uint16_t descriptor_index = pool_add_text(pool, name_of(descriptor));
    return add_pair(pool, CONSTANT_METHOD, owner_index,
                    add_pair(pool, CONSTANT_NAME_AND_TYPE, name_index, descriptor_index));
}

static uint16_t find_or_add_class(Pool *pool, Name name)
{
    const ClassFile *file = pool->file;
    for (unsigned index = 1; index < file->constant_count; index++)
        if (file->constants[index] && *file->constants[index] == CONSTANT_CLASS &&
            names_equal(class_named(file, index), name))
            return (uint16_t)index;
    uint16_t name_index = pool_add_text(pool, name);
    uint16_t index = start_constant(pool, CONSTANT_CLASS);
    write_u2(&pool->added, name_index);
    return index;
}

uint16_t pool_class(Pool *pool, Name name)
{
    const KnownClass *known = (const KnownClass *)pool->class_names.bytes;
    for (size_t i = 0; i < pool->class_names.size / sizeof *known; i++)
        if (names_equal(known[i].name, name))
            return known[i].index;
    KnownClass added = {name, find_or_add_class(pool, name)};
    write_bytes(&pool->class_names, &added, sizeof added);
    return added.index;
}

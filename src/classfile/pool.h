/* Constants that rewriting adds after a class's own, so that none of those changes its index. */
#pragma once

#include "classfile/class_file.h"

typedef struct {
    const ClassFile *file;
    Writer added;
    uint32_t count;     /* past UINT16_MAX, the class can't be written */
    Writer class_names; /* what pool_class() has given out */
} Pool;

static inline Pool pool_open(const ClassFile *file)
{
    return (Pool){.file = file, .count = file->constant_count};
}

void pool_clear(Pool *pool);

uint16_t pool_add_text(Pool *pool, Name text);
uint16_t pool_add_integer(Pool *pool, uint32_t value);
uint16_t pool_add_method(Pool *pool, const char *owner, const char *name, const char *descriptor);

/* Finds it or adds it. The name must last as long as the pool. */
uint16_t pool_class(Pool *pool, Name name);

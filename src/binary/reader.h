/* The one way to read bytes that came from a file. A read past the end yields zero and marks the reader as failed for
 * good, so a parser reads a whole record and checks once. A reader is a value and owns nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *bytes;
    size_t left;
    uint64_t addr; /* the module address of `bytes`, which relative pointers count from */
    bool failed;
} Reader;

static inline bool reader_has_more(const Reader *reader)
{
    return reader->left > 0;
}

static inline void reader_fail(Reader *reader)
{
    *reader = (Reader){.failed = true};
}

/* Moves past the next bytes and returns a reader of those alone. */
static inline Reader reader_take(Reader *reader, uint64_t size)
{
    if (size > reader->left || !reader->bytes) {
        reader_fail(reader);
        return *reader;
    }
    Reader taken = {.bytes = reader->bytes, .left = size, .addr = reader->addr};
    reader->bytes += size;
    reader->left -= size;
    reader->addr += size;
    return taken;
}

/* What follows the first `offset` bytes. */
static inline Reader reader_from(Reader reader, uint64_t offset)
{
    reader_take(&reader, offset);
    return reader;
}

static inline bool reader_copy(Reader *reader, void *to, size_t size)
{
    Reader taken = reader_take(reader, size);
    if (taken.failed)
        memset(to, 0, size);
    else
        memcpy(to, taken.bytes, size);
    return !taken.failed;
}

/* Little-endian, of at most eight bytes. */
static inline uint64_t reader_unsigned(Reader *reader, size_t size)
{
    uint64_t value = 0;
    reader_copy(reader, &value, size);
    return value;
}

uint64_t reader_uleb(Reader *reader);
int64_t reader_sleb(Reader *reader);
/* Empty if the reader fails. */
const char *reader_string(Reader *reader);
/* A pointer in one of the DW_EH_PE encodings, absolute or relative to itself. Zero stays zero: it means none. */
uint64_t reader_pointer(Reader *reader, uint8_t encoding);
/* The same as a bare number, whatever it is relative to. */
uint64_t reader_encoded(Reader *reader, uint8_t encoding);

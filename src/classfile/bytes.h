/* Big-endian numbers and counted text, in and out. Nothing in this folder uses GLib, since the JVM agent links it. */
#pragma once

#include "binary/reader.h"

#include <stdlib.h>

static inline uint8_t read_u1(Reader *reader)
{
    return (uint8_t)reader_unsigned(reader, 1);
}

static inline uint16_t read_u2(Reader *reader)
{
    return __builtin_bswap16((uint16_t)reader_unsigned(reader, 2));
}

static inline uint32_t read_u4(Reader *reader)
{
    return __builtin_bswap32((uint32_t)reader_unsigned(reader, 4));
}

/* In the JVM's form of UTF-8, and without a final zero. */
typedef struct {
    const char *bytes;
    size_t length;
} Name;

#define NAME_ARGS(name) (int)(name).length, (name).bytes /* for "%.*s" */

static inline Name name_of(const char *text)
{
    return (Name){text, strlen(text)};
}

static inline bool names_equal(Name a, Name b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline bool name_is(Name name, const char *text)
{
    return names_equal(name, name_of(text));
}

static inline bool name_starts_with(Name name, const char *text)
{
    return name.length >= strlen(text) && memcmp(name.bytes, text, strlen(text)) == 0;
}

static inline bool name_contains(Name name, const char *text)
{
    return memmem(name.bytes, name.length, text, strlen(text)) != NULL;
}

/* A buffer that grows. Like a reader it fails for good, so check it once, at the end. */
typedef struct {
    uint8_t *bytes;
    size_t size;
    size_t room;
    bool failed;
} Writer;

void write_bytes(Writer *writer, const void *bytes, size_t size);

static inline void write_rest(Writer *writer, Reader reader)
{
    write_bytes(writer, reader.bytes, reader.left);
}

static inline void write_u1(Writer *writer, unsigned value)
{
    write_bytes(writer, &(uint8_t){(uint8_t)value}, 1);
}

static inline void write_u2(Writer *writer, unsigned value)
{
    write_bytes(writer, &(uint16_t){__builtin_bswap16((uint16_t)value)}, 2);
}

static inline void write_u4(Writer *writer, uint32_t value)
{
    write_bytes(writer, &(uint32_t){__builtin_bswap32(value)}, 4);
}

/* Fills in a number that was not known when its place was written. */
void write_u2_at(Writer *writer, size_t at, unsigned value);

/* Returns a mark for write_attribute_end(), which fills in the length. */
size_t write_attribute_start(Writer *writer, uint16_t name_index);
void write_attribute_end(Writer *writer, size_t mark);

static inline void writer_clear(Writer *writer)
{
    free(writer->bytes);
}

static inline void pointer_free(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

#define CLEARED_BY(function) __attribute__((cleanup(function)))
#define FREED CLEARED_BY(pointer_free)

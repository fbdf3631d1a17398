/* What the encoder and the decoder share. docs/protocol.md describes the same. */
#pragma once

#include "binary/reader.h"
#include "fleet/wire.h"

/* Like values lie together, so that each column is compressed by its own statistics. */
typedef enum {
    COLUMN_HEAD,
    COLUMN_MODULES,
    COLUMN_FUNCTION_MODULES,
    COLUMN_FUNCTION_ADDRESSES,
    COLUMN_FUNCTION_NAMES,
    COLUMN_FRAME_CALLERS,
    COLUMN_FRAME_FUNCTIONS,
    COLUMN_FRAME_OFFSETS,
    COLUMN_DETAIL_STACKS,
    COLUMN_DETAIL_BUCKETS,
    COLUMN_DETAIL_SAMPLES,
    COLUMN_CALLS,
    COLUMNS,
} Column;

/* Each is numbered from 1 in a stream. */
typedef enum {
    KIND_MODULE,
    KIND_FUNCTION,
    KIND_FRAME,
    KINDS
} Kind;

/* What follows a phase's key. */
enum {
    HAS_USAGE = 1,
    HAS_FAMILY = 2,
    HAS_DETAILS = 4,
    HAS_CALLS = 8,
    ALL_PARTS = 15
};

static inline uint64_t checksum_with(uint64_t checksum, Key key)
{
    return checksum * 0x100000001b3 + key;
}

/* A dictionary's entry, as a store keeps it. The tag is the Kind, plus for a frame the number of its callers. */
typedef struct __attribute__((packed)) {
    Key key;
    uint16_t tag;
} DictionaryEntry;

/* Sets an error of WIRE_ERROR, and returns false. */
bool wire_refuse(GError **error, WireStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Joins the parts behind the version, compressed if that is shorter. */
GBytes *wire_seal(GByteArray *const *parts, size_t count, bool is_in_haste);
GBytes *wire_unseal(const void *body, size_t size, GError **error);
Reader wire_reader(GBytes *bytes);

void wire_put_key(GByteArray *bytes, Key key);
void wire_put_text(GByteArray *bytes, const char *text);
void wire_put_signature(GByteArray *bytes, const Signature *signature);

/* The reader fails if the number takes the sum past WIRE_MOST_SUM. */
uint64_t wire_read_summand(Reader *reader, uint64_t *sum);
Signature wire_read_signature(Reader *reader, uint64_t *sum);

/* A function's samples tend to fall in one bucket, so a bucket travels as its difference, by exclusive or, from the
 * last of its function. This gives the place where that is kept, which starts as 0. */
uint8_t *wire_last_bucket(GHashTable *by_function, Key function);
GHashTable *wire_last_buckets_new(void);

/* The protocol between devices and collectors: its routes, its limits, and its bodies. docs/protocol.md has the bytes.
 *
 * A module, function or frame travels once in a **stream**, and later batches refer to it by its number in the stream's
 * **dictionary**. To a store, a dictionary is just bytes that only grow: a plain array of keys, each with a tag. It
 * keeps the pieces (stream, offset, bytes), and gives them back joined in the order of their offsets. A piece that is
 * there already is the same piece, so ignore it. A store may forget a stream at any time, and must do so before it
 * forgets a row that the stream brought. A checksum makes a wrong dictionary as harmless as a missing one.
 *
 * Nothing here keeps state but a Stream, so any thread may call it. */
#pragma once

#include "digest/held.h"
#include "fleet/batch.h"

/* Both take the send token, as "Authorization: Bearer TOKEN". Neither side sends or needs a Content-Type. */
#define WIRE_BATCHES_PATH "/v1/batches" /* POST a batch */
#define WIRE_PHASES_PATH "/v1/phases"   /* GET ?service=&version= for the held phases, with ETag and If-None-Match */

/* A refusal's body is a line of text, which the device's user sees. */
typedef enum {
    WIRE_OK = 200,
    WIRE_STORED =
        204, /* durably, now or before: a retry is known by device and sequence alone, and may differ in all else */
    WIRE_UNCHANGED = 304,
    WIRE_MALFORMED = 400,      /* for good: the batch is dropped */
    WIRE_UNAUTHORIZED = 401,   /* the batch is kept, as it is after any status that isn't for good */
    WIRE_UNKNOWN_STREAM = 409, /* the sender starts a new stream, and sends the batch whole */
    WIRE_TOO_LARGE = 413,      /* for good */
    WIRE_UNSUPPORTED = 415,    /* a version of the format that this side doesn't know */
    WIRE_UNACCEPTABLE = 422,   /* for good: well formed, but dated outside what the collector keeps, say */
    WIRE_TOO_OFTEN = 429,      /* these two may have Retry-After */
    WIRE_UNAVAILABLE = 503,
} WireStatus;

/* An error's code in this domain is the WireStatus to answer with. */
#define WIRE_ERROR wire_error_quark()
GQuark wire_error_quark(void);

enum {
    WIRE_VERSION = 1,
    WIRE_MOST_BODY_BYTES = 4 << 20,
    WIRE_MOST_PLAIN_BYTES = 16 << 20, /* after decompression */
    WIRE_MOST_DICTIONARY_BYTES = 8 << 20,
    WIRE_MOST_TEXT_BYTES = 4096, /* of a path or a function's name, which are valid UTF-8 */
    WIRE_MOST_BUILD_ID_BYTES = 64,
    WIRE_MOST_DEPTH = 4096, /* of a stack, with the frames that earlier batches brought */
    WIRE_MOST_MODULES = 1 << 12,
    WIRE_MOST_FUNCTIONS = 1 << 17,
    WIRE_MOST_FRAMES = 1 << 19,
    WIRE_MOST_PHASES = 1 << 12, /* in a batch, or a held list */
    WIRE_MOST_DETAILS = 1 << 18,
    WIRE_MOST_CALLS = 1 << 16,
};

/* No count or time in a batch is negative, and none exceeds this when summed over all of the batch's rows; nor do its
 * duration and `dropped`. So 8,191 batches, however hostile, add up within an int64_t. Honest ones pass that range
 * after 292 years of CPU time, a day of 100,000 busy cores, so a sum over any number of batches should be in floating
 * point. A sequence is from 1 to this too, and a start from 0 to WIRE_LATEST_NS. */
#define WIRE_MOST_SUM (UINT64_C(1) << 50)
#define WIRE_LATEST_NS (INT64_C(1) << 62)

/* A body that has been decompressed, and not yet decoded. */
typedef struct {
    uint64_t stream;         /* 0 if the batch neither reads a dictionary nor adds to one, as most don't */
    size_t dictionary_bytes; /* how much of the stream's dictionary decoding needs, and the offset of what it adds */
    GBytes *plain;
} Parcel;

Parcel *wire_open(const void *body, size_t size, GError **error);
void parcel_free(Parcel *parcel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Parcel, parcel_free)

/* `dictionary` may be NULL, or longer than is needed. `addition`, unless NULL, gets the piece that the batch adds,
 * which may be empty; keep it even if the batch itself is a retry. The digest has only the modules, functions and
 * frames that are new to the stream: its rows may refer, by key, to others that earlier batches brought. The source is
 * checked. */
Batch *wire_decode(const Parcel *parcel, GBytes *dictionary, GBytes **addition, GError **error);

/* The sender's side of a dictionary. Its id is random. */
typedef struct Stream Stream;

Stream *stream_new(void);
size_t stream_entries(const Stream *stream);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* Adds to the stream what the body brings. So send these very bytes until they are acknowledged, or else give the
 * stream up, as also after an error. Without a stream, the body is whole and leaves no dictionary behind. The digest
 * must hold all that its rows refer to. Each phase's weights are sent as one exact total, shared out again by samples.
 */
GBytes *wire_encode(const Batch *batch, Stream *stream, GError **error);

/* `held` is an array of HeldPhase, of which the first WIRE_MOST_PHASES are sent. Signatures are scaled down to about
 * 1,000 hits. Equal lists give equal bytes, and so an equal tag. */
GBytes *wire_encode_held(const GArray *held);
GArray *wire_decode_held(const void *body, size_t size, GError **error);
char *wire_etag(GBytes *body); /* short, and with its quotes */

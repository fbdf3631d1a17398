/* Rows too many to store one by one go in the table `_chunks`, CHUNK_ROWS to a compressed blob. */
#pragma once

#include "profile/inserter.h"
#include "profile/reader.h"

/* Profiles hold these numbers. count_image.c shows how each kind is packed. */
typedef enum {
    CHUNK_OF_BLOCKS,
    CHUNK_OF_CONTEXTS,
    CHUNK_OF_FOLDED_CALLS,
    CHUNK_OF_BLOCK_COUNTS,
} ChunkKind;

void chunk_insert(Inserter *inserter, ChunkKind kind, uint32_t number, const GByteArray *packed);

/* The packed bytes, still unchecked. A chunk that is missing or doesn't inflate marks the profile as damaged, and
 * comes back empty. */
GByteArray *chunk_fetch(Profile *profile, ChunkKind kind, uint32_t number);

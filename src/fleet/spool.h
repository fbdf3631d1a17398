/* The files that wait to be sent to one URL, oldest first.
 *
 * Each agent writes in a folder of its own, on which it holds a lock that the kernel drops at its death. Opening takes
 * over every unlocked folder of the same URL. What the disk won't take waits in memory. Use it from one thread at a
 * time. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct Spool Spool;

typedef struct {
    uint64_t id; /* grows with time */
    bool has_details;
    char *path;
    GBytes *bytes; /* in place of a path */
    uint64_t size;

    /* These are the caller's. An entry that is in use is never dropped for room. */
    bool is_in_use;
    unsigned refusals;
    int64_t first_refused_ns;
} SpoolEntry;

typedef struct {
    uint64_t waiting;
    uint64_t dropped;    /* since it was opened */
    uint64_t unreported; /* drops that the collector hasn't heard of, those of earlier runs too */
    char *trouble;       /* the last drop's reason, or NULL */
} SpoolTally;

Spool *spool_open(const char *parent, const char *url, uint64_t most_bytes, GError **error);

/* On return the file is durable, if the disk took it. Past the limit, the oldest go, those without details first. */
void spool_add(Spool *spool, GBytes *bytes, bool has_details);

SpoolEntry *spool_next(const Spool *spool); /* or NULL */
GBytes *spool_read(const SpoolEntry *entry, GError **error);
void spool_postpone(Spool *spool, SpoolEntry *entry);
void spool_remove(Spool *spool, SpoolEntry *entry);

/* `entry` is NULL for a batch that never came in. */
void spool_drop(Spool *spool, SpoolEntry *entry, const char *reason);
void spool_mark_reported(Spool *spool, uint64_t drops);
const SpoolTally *spool_tally(const Spool *spool);

/* Gives the disk another try with what is in memory, and drops what it won't take. */
void spool_flush(Spool *spool);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

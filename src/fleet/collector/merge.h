/* The sum of a selection's batches, as a store gathers it. Use it from one thread. */
#pragma once

#include "fleet/collector/selection.h"
#include "profile/draft.h"

#define MERGE_MOST_LOAD 0x1p62

enum {
    MERGE_SLICES = 200
};

typedef struct {
    Digest *digest;
    uint64_t devices, batches;
    double batches_dropped, bytes_sent;
    int64_t start_ns, end_ns; /* of the batches, in Unix time */
    int64_t slice_ns;         /* of the timeline */
    GHashTable *slices;       /* for each phase, its use in each */
    double load;              /* all that has been added, of whatever unit, which bounds every sum */
} Merge;

Merge *merge_new(void);
void merge_free(Merge *merge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merge, merge_free)

/* This comes before any usage. */
void merge_set_extent(Merge *merge, int64_t start_ns, int64_t end_ns);

/* The boundary between slices that is nearest to a time. */
int64_t merge_boundary(const Merge *merge, int64_t unix_ns);

/* A sum of a store's, as an integer that may be added to the digest. It is 0 once those could overflow. */
int64_t merge_admit(Merge *merge, double sum);

/* It does its own admitting. The timeline spreads it evenly between two boundaries. */
void merge_add_usage(Merge *merge, const DigestUsage *usage, int64_t first_boundary, int64_t last_boundary);

/* Fails if there is nothing in it, or too much to add up. */
Draft *merge_rebuild(const Merge *merge, const Selection *selection, GError **error);

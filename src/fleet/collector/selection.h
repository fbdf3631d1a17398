/* Which batches a merge is of. */
#pragma once

#include "fleet/batch.h"

typedef struct {
    Source source;          /* without a version, all; a batch must have each of the labels */
    int64_t from_ns;        /* batches that start from this Unix time, */
    int64_t to_ns;          /* and before this */
    bool has_unused_phases; /* the details of all phases are wanted, whether or not these batches ran them */
} Selection;

/* From a query's names and values in turn. The range is the last hour unless they say otherwise. */
bool selection_parse(char *const *parameters, int64_t now_ns, Selection *selection, GError **error);
void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* In RFC 3339, to the second. The caller frees it. */
char *unix_time_text(int64_t ns);

/* Dynamic metrics: static facts about each block, times how often it ran. They need a profile of counts. */
#pragma once

#include "report/call_edges.h"
#include "report/code_map.h"
#include "report/function_table.h"

typedef struct {
    bool is_own;          /* leave out libraries */
    char *const *modules; /* or else, unless NULL, all but those that match one of these globs */
    int limit;            /* rows in a list; 0 for all */
} MetricsRequest;

/* What metrics are computed from, read once for any number of scopes. It borrows its arguments. */
typedef struct Ground Ground;

Ground *ground_read(Profile *profile, const FunctionTable *functions, const Stacks *stacks);
void ground_free(Ground *ground);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ground, ground_free)

/* Adds the metrics' fields to a document. */
void metrics_build(const Ground *ground, const MetricsRequest *request, json_t *document);
void metrics_write(const json_t *document, GString *out);

/* All of that, as text or JSON. The caller frees it. */
char *report_metrics(Profile *profile, const MetricsRequest *request, bool json, GError **error);

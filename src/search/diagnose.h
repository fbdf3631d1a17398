/* The whole of `sonde diagnose`: feeds the search with samples, and runs the probes that it asks for. */
#pragma once

#include "sample/recorder.h"
#include "search/hints.h"
#include "search/search.h"

/* By Strategy, and ending with NULL. */
extern const char *const strategy_names[];

typedef struct {
    Strategy strategy;
    Hints *hints;           /* may be NULL */
    char **within;          /* patterns, or NULL */
    int64_t slower_than_ns; /* or 0 */
} DiagnoseOptions;

bool diagnose_run(Session *session, const RecordOptions *sampling, const DiagnoseOptions *options, GError **error);

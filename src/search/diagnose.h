/* The whole of `sonde diagnose`: feeds the search with samples, and runs the probes that it asks for. */
#pragma once

#include "sample/recorder.h"
#include "search/search.h"

/* By Strategy, and ending with NULL. */
extern const char *const strategy_names[];

bool diagnose_run(Session *session, const RecordOptions *sampling, Strategy strategy, GError **error);

/* The translator's tool for control and data flow, from sonde's side. */
#pragma once

#include "session/session.h"

#define LEAST_SHADOW_BYTES (UINT64_C(4) << 20)
#define MOST_SHADOW_BYTES (UINT64_C(24) << 30) /* what the translator's heap has room for */

typedef struct {
    char **within;             /* patterns, or NULL */
    uint64_t max_shadow_bytes; /* for each process; 0 for half of the machine's memory */
} FlowOptions;

/* Runs the session's command, and fills its draft. */
bool flow_run(Session *session, const FlowOptions *options, GError **error);

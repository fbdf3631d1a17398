/* The whole of `sonde probe`. */
#pragma once

#include "session/session.h"

typedef struct {
    char **patterns;
    bool timed;
} ProbeOptions;

bool probe_run(Session *session, const ProbeOptions *options, GError **error);

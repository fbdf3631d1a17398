/* The beginning and the end of sonde's stay in processes that live on. What can't be cleaned goes into the draft. */
#pragma once

#include "session/session.h"

/* Takes out what a dead sonde has left in an attached target. Fails if a live one has probes there. */
bool visit_begin(Session *session, GError **error);

/* Leaves every process as it was found. Call it as soon as the run is over and the last counts are read. */
void visit_end(Session *session);

/* Says why a process could not be translated any further. */
#pragma once

#include "session/session.h"
#include "translate/atlas.h"

/* The first becomes the run's `stopped_by`, and sonde's failure. `tid` may be 0. */
void stop_note(Session *session, Atlas *atlas, pid_t tid, const Request *request);

/* Takes the trees that translated threads have left in the store into the draft. A thread may still be running. */
#pragma once

#include "session/session.h"
#include "translate/atlas.h"

void harvest_trees(Session *session, const Atlas *atlas);

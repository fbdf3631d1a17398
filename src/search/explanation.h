/* Puts a finding into words, and into the draft. It reads debug information, so wait until the target has gone. */
#pragma once

#include "search/call_study.h"
#include "search/findings.h"
#include "session/session.h"

/* `study` is NULL if the function's calls were never asked about. */
void explanation_add_to_draft(const Session *session, const Evidence *evidence, const Finding *finding,
                              const CallStudy *study);

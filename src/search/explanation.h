/* Puts findings into words, and into the draft. They read debug information, so wait until the run is over. */
#pragma once

#include "search/inquiry.h"

void explain_cpu_finding(const Inquiry *inquiry, const Finding *finding, int64_t wall_ns);

/* `compared` is the picture of the faster calls. */
void explain_wait_finding(const Inquiry *inquiry, const WaitFinding *finding, const Picture *compared);

/* What a finished search comes to as a whole, and what the reader should bear in mind. */
#pragma once

#include "search/inquiry.h"

/* Replaces the draft's findings and experiments. The draft must have its `wall_ns`. */
void conclusion_add_to_draft(const Inquiry *inquiry);

/* Searches a draft's samples anew, without the program. No calls can be counted that way. */
void conclusion_reach_again(Catalog *catalog);

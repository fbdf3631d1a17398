/* What a finished search comes to as a whole, and what the reader should bear in mind. */
#pragma once

#include "search/search.h"
#include "session/session.h"

void conclusion_add_to_draft(const Session *session, const Evidence *evidence, const Search *search);

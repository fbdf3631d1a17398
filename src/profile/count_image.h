/* Writes a draft's counts into a profile's tables. */
#pragma once

#include "profile/count_rows.h"
#include "profile/inserter.h"

void counts_insert(Inserter *inserter, const Counts *counts);

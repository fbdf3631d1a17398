/* Writes a draft's flow rows into the tables of schema_flow_tables. */
#pragma once

#include "profile/flow_draft.h"
#include "profile/inserter.h"

void flow_rows_insert(Inserter *inserter, const FlowRows *rows);

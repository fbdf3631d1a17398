/* The intervals of a run, in bounded memory: when there are too many, neighbours are joined. */
#pragma once

#include "digest/rebuild.h"
#include "phase/interval.h"

typedef struct Chronicle Chronicle;

Chronicle *chronicle_new(void);
void chronicle_free(Chronicle *chronicle);

void chronicle_add(Chronicle *chronicle, const Interval *interval, Key phase);

/* An array of Span, which points into the chronicle. A joined one goes by the phase that has most of it, as far as a
 * running vote can tell. */
GArray *chronicle_spans(const Chronicle *chronicle);

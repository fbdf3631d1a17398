/* The search for bottlenecks of CPU time. It makes no system calls: it is given samples and counts, and asks for
 * probes.
 *
 * An experiment is judged on the samples that come after its start, so the samples that suggested it can't also prove
 * it. A true one is refined into its callees, and a false one is tried again if the function turns hot. */
#pragma once

#include "search/findings.h"
#include "search/history.h"

typedef enum {
    STRATEGY_DEEP,      /* also starts at the deepest functions that samples show to be hot */
    STRATEGY_CALLGRAPH, /* only goes down from the top, a level at a time */
} Strategy;

typedef struct Search Search;

/* It borrows the evidence, which the caller goes on adding to. */
Search *search_new(Strategy strategy, const Evidence *evidence);
void search_free(Search *search);

/* A likely function is tested as soon as it is seen, on all samples so far. An unlikely one only if it turns hot. */
void search_take_hints(Search *search, HintSource *source, void *data);

/* How many functions were tested for being likely, and how many were never tested for being unlikely. */
void search_count_hinted(const Search *search, unsigned *started, unsigned *pruned);

/* The share of the threads' time that the evidence stands for; 1 at first. A finding has to be large even so. */
void search_set_weight(Search *search, double weight);

void search_step(Search *search, int64_t now_ns);
/* With no more samples to come, judges what is still open on those of the whole run. */
void search_finish(Search *search, int64_t now_ns);

/* Each CallStudy so far, in the order in which they began. The caller runs their probes as their claims are admitted.
 */
const GPtrArray *search_studies(const Search *search);
const Experiment *search_test_of(const Search *search, FunctionId function);
const CallStudy *search_study_of(const Search *search, FunctionId function);

/* Of Finding, as things stand. */
const GArray *search_findings(const Search *search);
const History *search_history(const Search *search);
unsigned search_open_experiments(const Search *search);

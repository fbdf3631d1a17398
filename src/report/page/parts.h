/* What the two kinds of page are made of. */
#pragma once

#include "report/page/page_data.h"
#include "report/stacks.h"

enum {
    PAGE_MOST_NODES = 400 * 1000
};

/* Sets `tree`, `threads` and `folding`, from a tree that has been merged and folded. */
void page_add_tree(const PageData *page, const Stacks *tree, const json_t *thread_labels, Folding folding);

/* Sets `timeline`. `nodes` gives the tree's node for each context. */
void page_add_timeline(const PageData *page, Profile *profile, const StackId *nodes, StackId last_context);

/* Sets `phases`, `intervals` and `phased`: each node's weight in each phase. */
void page_add_phases(const PageData *page, Profile *profile, const StackId *nodes, StackId last_context);

/* The hottest functions that have lines, each with its listing. */
json_t *page_sources(Profile *profile, bool with_text);

/* The whole file. */
GBytes *page_assemble(const PageData *page);

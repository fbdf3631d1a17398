/* What the two kinds of page are made of. */
#pragma once

#include "report/document.h"
#include "report/stacks.h"

enum {
    PAGE_MOST_NODES = 400 * 1000
};

/* Many rows go into the page as an object of arrays, which is smaller and quicker to read. `keys` ends with NULL. */
json_t *columns_new(const char *const *keys);
/* A value for each key, in their order. */
void columns_add(json_t *columns, const json_int_t *values);

json_t *printable_string(const char *foreign);

/* Sets the document's `tree`, `threads` and `folding`, from a tree that has been merged and folded. */
void page_add_tree(json_t *document, const Stacks *tree, const json_t *thread_labels, Folding folding);

/* Sets `timeline`. `nodes` gives the tree's node for each context. */
void page_add_timeline(json_t *document, Profile *profile, const StackId *nodes, StackId last_context);

/* The hottest functions that have lines, each with its listing. */
json_t *page_sources(Profile *profile, bool with_text);

/* The whole file. */
GBytes *page_assemble(const json_t *document);

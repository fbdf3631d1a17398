/* Compares a calling-context tree with one written as text.
 *
 * A context is written "label=calls(children)", and a folded edge "^label=count". Siblings are in the order of their
 * text. */
#pragma once

#include "support/query.h"

/* Compares every context of the function that `expected` starts with. `label` is an SQL expression over a row f of
 * `functions`. Where it is NULL the context doesn't show, and its children take its place. */
void assert_labelled_tree(const Run *run, const char *label, const char *expected);

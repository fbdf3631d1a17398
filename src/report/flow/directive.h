/* The OpenMP line for a loop or a task, in the language of its file. */
#pragma once

#include "report/document.h"

/* Gives each row a `directive`: from its `clause` if it is a loop's, and null if that is. */
void loops_add_directives(const json_t *loops);
void tasks_add_directives(const json_t *tasks);

/* Finds long calls in one function that could run as tasks: nothing that the earlier ones wrote, read or returned
 * mattered to the later ones, or to the code between them. */
#pragma once

#include "flow/grain.h"

/* Returns an array of TaskGroup. */
GArray *tasks_find(const Judge *judge);

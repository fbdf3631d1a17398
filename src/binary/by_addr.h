/* Sorting and searching for arrays whose elements begin with a uint64_t address. Private to this folder. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Stable, and linear in time: a module's tables are sorted while the target runs. */
void by_addr_sort(GArray *array);

/* How many elements of a sorted array have an address at or below this one. */
size_t by_addr_count_up_to(GArray *array, uint64_t addr);

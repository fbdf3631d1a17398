/* Code that sonde has put into a process, and the place in the program that each of its instructions stands for.
 * Such code stays until sonde leaves, so an answer holds at any later time. Use it from one thread. */
#pragma once

#include "arch/code_mark.h"
#include "base/range.h"

#include <glib.h>

typedef struct Detours Detours;

Detours *detours_new(void);
void detours_free(Detours *detours);

/* Keeps a reference to the array of CodeMark. */
void detours_add(Detours *detours, Range addrs, GArray *marks);
const CodeMark *detours_find(const Detours *detours, uint64_t runtime_addr);

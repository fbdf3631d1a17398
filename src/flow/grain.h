/* What running a loop, or some calls, in parallel would gain. These are estimates: they count instructions, and so know
 * nothing of caches or memory bandwidth. */
#pragma once

#include "flow/source_loop.h"

/* Calls in one function that could run side by side. */
typedef struct {
    TaskRow row;
    const MachineLoop *loop; /* around them in that function, or NULL */
    const Routine *routine;
    GPtrArray *callees; /* Routine */
    double gains[CORE_COUNTS];
} TaskGroup;

void grain_of_loop(SourceLoop *loop, uint64_t program_work);

/* `rounds` is how often the calls were made. */
void grain_of_tasks(TaskGroup *group, double work, double critical_work, double rounds, uint64_t program_work);

/* Chooses one level in each nest, and ranks those with the tasks. Parents come before their children. */
void grain_rank(const GPtrArray *loops, GArray *tasks, uint64_t program_work);

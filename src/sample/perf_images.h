/* Each process's map as it was when a sample was taken, rebuilt from perf's records in their order of time.
 * By the time that a sample is read its process may have changed, or gone. Use it from one thread. */
#pragma once

#include "sample/perf_event.h"
#include "target/stack_walk.h"
#include "target/target.h"

typedef struct PerfImages PerfImages;

PerfImages *perf_images_new(Target *target);
void perf_images_free(PerfImages *images);

/* Takes in a record of any kind but a sample. */
void perf_images_follow(PerfImages *images, const struct perf_event_header *record);
/* False if the sample has no stack to walk. */
bool perf_images_walk(PerfImages *images, const PerfSampleRecord *sample, Stack *stack);

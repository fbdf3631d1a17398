/* Each thread's samples in their order, with the stretches of time that they stand for. */
#pragma once

#include "report/stacks.h"

#include <jansson.h>

typedef struct {
    int32_t process, thread;
    uint64_t weight_ns;
    uint64_t from_ns, to_ns; /* an estimate. Neighbours can overlap, and leave a gap where sampling paused */
    uint64_t thread_start_ns;
    StackId stack;
    ThreadState state;
    const char *cause, *object; /* foreign; the object is empty if there is none */
} Stretch;

typedef void StretchVisitor(const Stretch *stretch, void *data);

/* Thread by thread. `last_stack` is that of the tree as it was read. */
void timeline_visit(Profile *profile, StackId last_stack, StretchVisitor *visit, void *data);

/* An object that holds a printable label for each thread with a name, such as "worker (4312)". */
json_t *thread_labels_read(Profile *profile);
/* For any thread. The caller frees it. */
char *thread_label(const json_t *labels, int32_t thread);

/* What the agent's parts share. It runs on the JVM's threads, and links only libc. */
#pragma once

#include "jvm/records.h"

#include <jvmti.h>

typedef struct {
    jvmtiEnv *jvmti;
    Machine *machine;
    int java_version;      /* 1 for Java 8 */
    bool counts_scheduler; /* of virtual threads */
} Agent;

/* Set as the JVM starts, and only read from then on. */
extern Agent agent;

#define UNUSED __attribute__((unused))
#define JVMTI(function, ...) (*agent.jvmti)->function(agent.jvmti, __VA_ARGS__)

static inline void jvmti_pointer_free(void *pointer_to_pointer)
{
    JVMTI(Deallocate, *(unsigned char **)pointer_to_pointer);
}

#define JVMTI_FREED CLEARED_BY(jvmti_pointer_free)

/* Zeroed memory in the store, for any thread. NULL once it is full. */
void *agent_take(size_t bytes);

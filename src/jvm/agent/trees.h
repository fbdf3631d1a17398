/* Grows the context trees. The probes come here for each edge that they can't find by themselves. */
#pragma once

#include "jvm/agent/agent.h"

bool trees_prepare(void);

/* That of the calling thread of the operating system. */
JvmTree *trees_current(void);

/* The edge by which the calling thread has just entered the method. */
const JvmEdge *trees_find_edge(JNIEnv *jni, const MethodRecord *callee);

/* What the thread runs between these two is not counted. */
Origin trees_hide(void);
void trees_show(Origin before);

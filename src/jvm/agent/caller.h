/* Finds where a call really comes from, when its callee is not the one that the last site named.
 *
 * That is so for a lambda, for reflection and for a call back from native code, where the site is right all the same.
 * It is also so when the JVM loads a class or makes an exception for some instruction, and after code without probes
 * has caught an exception. The thread's real stack tells these apart, so that the probes need no code for any of them.
 */
#pragma once

#include "jvm/agent/agent.h"

typedef struct {
    Origin origin;
    uint16_t offset; /* of a stray */
    uint16_t flags;  /* for the edge */
} Caller;

/* `told` is the thread's origin, and `base` its tree's. */
Caller caller_find(JNIEnv *jni, Origin told, const JvmContext *base, const MethodRecord *callee);

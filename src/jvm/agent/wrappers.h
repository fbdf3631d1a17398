/* Stands in for three of the JDK's native methods, where JVMTI has no event for what they do. */
#pragma once

#include "jvm/agent/agent.h"

void JNICALL wrappers_on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method, void *address,
                              void **new_address);

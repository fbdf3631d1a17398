/* Gives the JVM the class of Probes.java. */
#pragma once

#include "jvm/agent/agent.h"

/* Its native methods are linked here, since linking runs Java code that will soon have probes. */
bool probes_class_define(JNIEnv *jni);

/* Changes to the probes that suit virtual threads, which are slower. Call it before the first one runs. */
void probes_class_share_trees(void);

/* The module, jar or folder that a class came from. Only fields are read, so no Java code runs. */
#pragma once

#include "jvm/agent/agent.h"

void provenance_prepare(JNIEnv *jni);

/* Empty for a class that was made at run time. */
void provenance_find(JNIEnv *jni, jobject loader, jobject protection_domain, Name class_name, Writer *out);

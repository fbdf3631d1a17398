/* Decides what each class and method gets, rewrites it, and keeps its record. Any thread may load a class. */
#pragma once

#include "jvm/agent/agent.h"

void classes_prepare(JNIEnv *jni);
void classes_rewrite_loaded(JNIEnv *jni);

typedef struct {
    jobject loader;
    jobject protection_domain;
    const char *name; /* for a file that can't be read; may be NULL */
    const uint8_t *bytes;
    size_t size;
} Arrival;

/* False if the class stays as it is. */
bool classes_rewrite(JNIEnv *jni, const Arrival *arrival, Writer *out);

void JNICALL classes_on_load(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                             jobject protection_domain, jint size, const unsigned char *bytes, jint *new_size,
                             unsigned char **new_bytes);

/* The native methods of demo.Trees. */
#include <jni.h>

JNIEXPORT void JNICALL Java_demo_Trees_callsBackTwice(JNIEnv *jni, jclass trees)
{
    jmethodID leaf = (*jni)->GetStaticMethodID(jni, trees, "leaf", "()V");
    for (int i = 0; i < 2 && !(*jni)->ExceptionCheck(jni); i++)
        (*jni)->CallStaticVoidMethod(jni, trees, leaf);
}

JNIEXPORT void JNICALL Java_demo_Trees_passesOnException(JNIEnv *jni, jclass trees)
{
    (*jni)->CallStaticVoidMethod(jni, trees, (*jni)->GetStaticMethodID(jni, trees, "fails", "()V"));
}

#include "jvm/agent/wrappers.h"

#include "jvm/agent/classes.h"
#include "jvm/agent/probes_class.h"
#include "translate/store_client.h"

#include <dlfcn.h>
#include <unistd.h>

enum {
    FIRST_WITH_HIDDEN_CLASSES = 15,
    DEFINE_AS_HIDDEN = 0x2,
};

static void (*real_register_natives)(JNIEnv *, jclass);
static jclass (*real_define_class)(JNIEnv *, jclass, jobject, jclass, jstring, jbyteArray, jint, jint, jobject,
                                   jboolean, jint, jobject);
static jint (*real_fork_and_exec)(JNIEnv *, jobject, jint, jbyteArray, jbyteArray, jbyteArray, jint, jbyteArray, jint,
                                  jbyteArray, jintArray, jboolean);

/* VirtualThread's initialiser calls it. */
static void register_natives(JNIEnv *jni, jclass class)
{
    probes_class_share_trees();
    real_register_natives(jni, class);
}

/* NULL if it stays as it is. */
static jbyteArray rewrite_array(JNIEnv *jni, Arrival arrival, jbyteArray data, jint offset)
{
    FREED uint8_t *bytes = malloc(arrival.size + 1);
    if (!bytes)
        return NULL;
    (*jni)->GetByteArrayRegion(jni, data, offset, (jsize)arrival.size, (jbyte *)bytes);
    arrival.bytes = bytes;
    CLEARED_BY(writer_clear) Writer out = {0};
    bool is_rewritten = !(*jni)->ExceptionCheck(jni) && classes_rewrite(jni, &arrival, &out);
    jbyteArray rewritten = is_rewritten ? (*jni)->NewByteArray(jni, (jsize)out.size) : NULL;
    if (rewritten)
        (*jni)->SetByteArrayRegion(jni, rewritten, 0, (jsize)out.size, (const jbyte *)out.bytes);
    (*jni)->ExceptionClear(jni);
    return rewritten;
}

/* A hidden class gets no load event. */
static jclass define_class(JNIEnv *jni, jclass class, jobject loader, jclass lookup, jstring name, jbyteArray data,
                           jint offset, jint length, jobject domain, jboolean initializes, jint flags,
                           jobject class_data)
{
    jbyteArray rewritten = agent.machine->is_counting && flags & DEFINE_AS_HIDDEN && data && length >= 0
                               ? rewrite_array(jni, (Arrival){loader, domain, .size = (size_t)length}, data, offset)
                               : NULL;
    return real_define_class(jni, class, loader, lookup, name, rewritten ?: data, rewritten ? 0 : offset,
                             rewritten ? (*jni)->GetArrayLength(jni, rewritten) : length, domain, initializes, flags,
                             class_data);
}

static bool ask_sonde(RequestKind kind)
{
    static __thread Request *request;
    request = request ?: agent_take(sizeof *request);
    if (!request)
        return false;
    *request = (Request){.kind = kind, .tid = gettid(), .ticket_addr = (uintptr_t)&request};
    return store_ask(request) && request->is_followed;
}

/* The JVM is not translated, so this is how sonde learns of its children. */
static jint fork_and_exec(JNIEnv *jni, jobject process, jint mode, jbyteArray helper, jbyteArray program,
                          jbyteArray arguments, jint argument_count, jbyteArray variables, jint variable_count,
                          jbyteArray directory, jintArray fds, jboolean joins_streams)
{
    bool is_followed = ask_sonde(REQUEST_SPAWN);
    jint pid = real_fork_and_exec(jni, process, mode, helper, program, arguments, argument_count, variables,
                                  variable_count, directory, fds, joins_streams);
    if (is_followed)
        ask_sonde(REQUEST_LET_GO);
    return pid;
}

/* The parameters of these are known to stay the same up to the newest version that the rewriter knows. */
static bool is_known_version(int first)
{
    enum {
        CLASS_VERSION_OF_JAVA_0 = 44
    };
    return agent.java_version >= first && agent.java_version <= NEWEST_CLASS_VERSION - CLASS_VERSION_OF_JAVA_0;
}

/* By its symbol, since JVMTI names no method this early. */
void JNICALL wrappers_on_bind(UNUSED jvmtiEnv *jvmti, UNUSED JNIEnv *jni, UNUSED jthread thread,
                              UNUSED jmethodID method, void *address, void **new_address)
{
    const struct {
        const char *symbol;
        int first_version;
        void *real;
        void *wrapper;
    } wrappers[] = {
        {"Java_java_lang_VirtualThread_registerNatives", 1, &real_register_natives, register_natives},
        {"Java_java_lang_ClassLoader_defineClass0", FIRST_WITH_HIDDEN_CLASSES, &real_define_class, define_class},
        {"Java_java_lang_ProcessImpl_forkAndExec", 1, &real_fork_and_exec, fork_and_exec},
        {"Java_java_lang_UNIXProcess_forkAndExec", 1, &real_fork_and_exec, fork_and_exec},
    };
    Dl_info info;
    if (!dladdr(address, &info) || !info.dli_sname)
        return;
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
        if (strcmp(info.dli_sname, wrappers[i].symbol) == 0 && is_known_version(wrappers[i].first_version)) {
            memcpy(wrappers[i].real, &address, sizeof address);
            *new_address = wrappers[i].wrapper;
        }
    }
}

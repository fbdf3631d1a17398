#include "jvm/agent/probes_class.h"

#include "jvm/agent/trees.h"

#include "base/embedded.h"

EMBED(private_probes, PRIVATE_PROBES_PATH);
EMBED(shared_probes, SHARED_PROBES_PATH);

enum {
    FIRST_WITH_MODULES = 9,
    FIRST_WITH_HIDDEN_ANNOTATION = 13,
};

static jclass probes;

static Name real_name(Name name)
{
    bool is_old = agent.java_version < FIRST_WITH_MODULES;
    const char *const names[][2] = {
        {"sonde/Probes", PROBES_CLASS},
        {"sonde/Carrier", "java/lang/Thread"},
        {"sonde/Unsafe", is_old ? "sun/misc/Unsafe" : "jdk/internal/misc/Unsafe"},
        {"Lsonde/Unsafe;", is_old ? "Lsun/misc/Unsafe;" : "Ljdk/internal/misc/Unsafe;"},
        {"()Lsonde/Unsafe;", is_old ? "()Lsun/misc/Unsafe;" : "()Ljdk/internal/misc/Unsafe;"},
        {"Lsonde/ForceInline;", is_old ? "Ljava/lang/invoke/ForceInline;" : "Ljdk/internal/vm/annotation/ForceInline;"},
        {"Lsonde/DontInline;", is_old ? "Ljava/lang/invoke/DontInline;" : "Ljdk/internal/vm/annotation/DontInline;"},
        {"Lsonde/Hidden;", agent.java_version < FIRST_WITH_HIDDEN_ANNOTATION ? "Ljava/lang/invoke/LambdaForm$Hidden;"
                                                                             : "Ljdk/internal/vm/annotation/Hidden;"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (name_is(name, names[i][0]))
            return name_of(names[i][1]);
    return name;
}

static bool write_with_real_names(const uint8_t *start, const uint8_t *end, Writer *out)
{
    CLEARED_BY(class_file_clear) ClassFile file;
    if (class_file_read(&file, start, (size_t)(end - start)))
        return false;
    for (unsigned index = 1; index < file.constant_count; index++) {
        Name text = class_text(&file, index);
        if (text.length == 0)
            continue;
        write_bytes(out, start, (size_t)(file.constants[index] + 1 - start));
        Name real = real_name(text);
        write_u2(out, (unsigned)real.length);
        write_bytes(out, real.bytes, real.length);
        start = (const uint8_t *)text.bytes + text.length;
    }
    write_bytes(out, start, (size_t)(end - start));
    return !out->failed;
}

static bool call_once(JNIEnv *jni, const char *name, const char *descriptor)
{
    jmethodID method = (*jni)->GetStaticMethodID(jni, probes, name, descriptor);
    const jvalue zeroes[2] = {{.j = 0}, {.j = 0}};
    if (method && strchr(descriptor, 'Z'))
        (*jni)->CallStaticBooleanMethodA(jni, probes, method, zeroes);
    else if (method)
        (*jni)->CallStaticLongMethodA(jni, probes, method, zeroes);
    return !(*jni)->ExceptionCheck(jni);
}

bool probes_class_define(JNIEnv *jni)
{
    CLEARED_BY(writer_clear) Writer bytes = {0};
    if (!write_with_real_names(private_probes, private_probes_end, &bytes))
        return false;
    jclass defined = (*jni)->DefineClass(jni, PROBES_CLASS, NULL, (const jbyte *)bytes.bytes, (jsize)bytes.size);
    probes = defined ? (*jni)->NewGlobalRef(jni, defined) : NULL;
    return probes && call_once(jni, "findTree", "()J") && call_once(jni, "findEdge", "(IJ)J") &&
           call_once(jni, "isOwn", "(Ljava/lang/Object;)Z");
}

void probes_class_share_trees(void)
{
    CLEARED_BY(writer_clear) Writer bytes = {0};
    agent.machine->has_virtual_threads = true;
    if (probes && write_with_real_names(shared_probes, shared_probes_end, &bytes))
        JVMTI(RedefineClasses, 1, &(jvmtiClassDefinition){probes, (jint)bytes.size, bytes.bytes});
}

/* The JVM finds these by their names. RegisterNatives would make it print a warning. */
JNIEXPORT jlong JNICALL Java_java_lang_SondeProbes_findTree(JNIEnv *jni, jclass class);
JNIEXPORT jlong JNICALL Java_java_lang_SondeProbes_findEdge(JNIEnv *jni, jclass class, jint method, jlong recent);
JNIEXPORT jboolean JNICALL Java_java_lang_SondeProbes_isOwn(JNIEnv *jni, jclass class, jobject class_or_name);

jlong Java_java_lang_SondeProbes_findTree(UNUSED JNIEnv *jni, UNUSED jclass class)
{
    return store_ref(trees_current());
}

jlong Java_java_lang_SondeProbes_findEdge(JNIEnv *jni, UNUSED jclass class, jint method, jlong recent)
{
    if (!method)
        return 0;
    const JvmEdge *edge = trees_find_edge(jni, store_pointer((StoreRef)method));
    if (recent && !(edge->flags & EDGE_IS_STRAY))
        __atomic_store_n((StoreRef *)recent, store_ref(edge), __ATOMIC_RELEASE);
    return store_ref(edge);
}

jboolean Java_java_lang_SondeProbes_isOwn(JNIEnv *jni, jclass class, jobject class_or_name)
{
    static const char own_name[] = "java.lang.SondeProbes";
    if (!class_or_name)
        return false;
    if ((*jni)->IsInstanceOf(jni, class_or_name, (*jni)->GetObjectClass(jni, class)))
        return (*jni)->IsSameObject(jni, class_or_name, class);
    char name[sizeof own_name] = "";
    if ((*jni)->GetStringUTFLength(jni, class_or_name) == sizeof own_name - 1)
        (*jni)->GetStringUTFRegion(jni, class_or_name, 0, (*jni)->GetStringLength(jni, class_or_name), name);
    return strcmp(name, own_name) == 0;
}

#include "jvm/agent/provenance.h"

enum {
    MOST_LOCAL_REFERENCES = 8,
    GET_NAMED_MODULE = 39, /* its place in the table of functions, which Java 8's header lacks */
};

typedef jvmtiError(JNICALL *GetNamedModule)(jvmtiEnv *jvmti, jobject loader, const char *package, jobject *module);

static jfieldID module_name;
static jfieldID way_to_file[3];

static jfieldID find_field(JNIEnv *jni, const char *class_name, const char *name, const char *type)
{
    jclass class = (*jni)->FindClass(jni, class_name);
    jfieldID field = class ? (*jni)->GetFieldID(jni, class, name, type) : NULL;
    (*jni)->ExceptionClear(jni);
    return field;
}

void provenance_prepare(JNIEnv *jni)
{
    if (agent.java_version > 1)
        module_name = find_field(jni, "java/lang/Module", "name", "Ljava/lang/String;");
    way_to_file[0] = find_field(jni, "java/security/ProtectionDomain", "codesource", "Ljava/security/CodeSource;");
    way_to_file[1] = find_field(jni, "java/security/CodeSource", "location", "Ljava/net/URL;");
    way_to_file[2] = find_field(jni, "java/net/URL", "file", "Ljava/lang/String;");
}

static jstring name_of_module(JNIEnv *jni, jobject loader, Name class_name)
{
    const char *slash = memrchr(class_name.bytes, '/', class_name.length);
    FREED char *package = slash && module_name ? strndup(class_name.bytes, (size_t)(slash - class_name.bytes)) : NULL;
    jobject module = NULL;
    if (package)
        ((const GetNamedModule *)*agent.jvmti)[GET_NAMED_MODULE](agent.jvmti, loader, package, &module);
    return module ? (*jni)->GetObjectField(jni, module, module_name) : NULL;
}

static jstring file_of_domain(JNIEnv *jni, jobject object)
{
    for (size_t i = 0; object && i < sizeof way_to_file / sizeof *way_to_file; i++)
        object = way_to_file[i] ? (*jni)->GetObjectField(jni, object, way_to_file[i]) : NULL;
    return object;
}

void provenance_find(JNIEnv *jni, jobject loader, jobject protection_domain, Name class_name, Writer *out)
{
    if ((*jni)->PushLocalFrame(jni, MOST_LOCAL_REFERENCES) != JNI_OK)
        return;
    jstring name = name_of_module(jni, loader, class_name) ?: file_of_domain(jni, protection_domain);
    const char *text = name ? (*jni)->GetStringUTFChars(jni, name, NULL) : NULL;
    if (text) {
        write_bytes(out, text, strlen(text));
        (*jni)->ReleaseStringUTFChars(jni, name, text);
    } else if (!loader) {
        write_bytes(out, "boot", strlen("boot"));
    }
    (*jni)->PopLocalFrame(jni, NULL);
}

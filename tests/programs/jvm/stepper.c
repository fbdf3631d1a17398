/* A JVMTI agent that counts by single-stepping, and so shares nothing with sonde's rewriting.
 *
 * Usage: java -agentpath:libstepper.so=PREFIX,... for the methods whose names start so. At exit it prints on standard
 * error, with each method's offsets in order:
 *     calls METHOD N
 *     instructions METHOD N
 *     offset METHOD OFFSET N
 *     edge CALLER SITE CALLEE N
 * HotSpot hides the steps of a static initialiser that a call or a field access sets off, though not its calls. */
#include <glib.h>
#include <jvmti.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char *name;
    bool is_chosen;
    bool is_glue; /* of a lambda's proxy class or a LambdaForm */
    long calls;
    jlocation last_offset;
    long *steps; /* by offset; NULL unless it is chosen and has code */
} Method;

static GStrv prefixes;
static GMutex lock;
static GHashTable *methods; /* by jmethodID */
static GHashTable *edges;   /* counts, by "CALLER SITE CALLEE" */

static void check(jvmtiError error)
{
    if (error != JVMTI_ERROR_NONE)
        g_error("JVMTI error %d", error);
}

static char *method_name(jvmtiEnv *jvmti, jmethodID id)
{
    jclass holder = NULL;
    char *signature = NULL;
    char *name = NULL;
    char *descriptor = NULL;
    check((*jvmti)->GetMethodDeclaringClass(jvmti, id, &holder));
    check((*jvmti)->GetClassSignature(jvmti, holder, &signature, NULL));
    check((*jvmti)->GetMethodName(jvmti, id, &name, &descriptor, NULL));
    char *whole = g_strconcat(g_strdelimit(signature + 1, "/;", '.'), name, descriptor, NULL);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
    return whole;
}

static Method *method_find(jvmtiEnv *jvmti, jmethodID id)
{
    Method *method = g_hash_table_lookup(methods, id);
    if (method)
        return method;
    method = g_new0(Method, 1);
    method->name = method_name(jvmti, id);
    method->is_glue = g_regex_match_simple("\\$\\$Lambda|^java\\.lang\\.invoke\\.(LambdaForm\\$.?MH|\\w+\\$Holder)",
                                           method->name, 0, 0);
    for (char **prefix = prefixes; *prefix && !method->is_glue; prefix++)
        method->is_chosen |= g_str_has_prefix(method->name, *prefix);
    jlocation first_offset = 0;
    if (method->is_chosen &&
        (*jvmti)->GetMethodLocation(jvmti, id, &first_offset, &method->last_offset) == JVMTI_ERROR_NONE)
        method->steps = g_new0(long, method->last_offset + 1);
    g_hash_table_insert(methods, id, method);
    return method;
}

static void JNICALL on_step(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID id, jlocation offset)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Method *method = method_find(jvmti, id);
    if (method->steps)
        method->steps[offset]++;
}

/* NULL at the root of a thread, and where a proxy only constructs itself. */
static Method *find_caller(jvmtiEnv *jvmti, jthread thread, jlocation *site)
{
    jmethodID id = NULL;
    for (int depth = 1; (*jvmti)->GetFrameLocation(jvmti, thread, depth, &id, site) == JVMTI_ERROR_NONE; depth++) {
        Method *caller = method_find(jvmti, id);
        if (!caller->is_glue)
            return caller;
        if (strstr(caller->name, ".<init>"))
            break;
    }
    return NULL;
}

static void JNICALL on_entry(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID id)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Method *callee = method_find(jvmti, id);
    callee->calls++;
    jlocation site = 0;
    const Method *caller = callee->is_glue ? NULL : find_caller(jvmti, thread, &site);
    if (!caller || !caller->is_chosen)
        return;
    char *edge = g_strdup_printf("%s %ld %s", caller->name, site, callee->name);
    g_hash_table_insert(edges, edge, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(edges, edge)) + 1));
}

static void print_method(void *id, void *value, void *unused)
{
    const Method *method = value;
    if (!method->is_chosen)
        return;
    long instructions = 0;
    for (jlocation offset = 0; method->steps && offset <= method->last_offset; offset++) {
        if (method->steps[offset])
            fprintf(stderr, "offset %s %ld %ld\n", method->name, offset, method->steps[offset]);
        instructions += method->steps[offset];
    }
    fprintf(stderr, "calls %s %ld\ninstructions %s %ld\n", method->name, method->calls, method->name, instructions);
}

static void print_edge(void *edge, void *count, void *unused)
{
    fprintf(stderr, "edge %s %zu\n", (const char *)edge, GPOINTER_TO_SIZE(count));
}

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    check((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_SINGLE_STEP, NULL));
    check((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_METHOD_ENTRY, NULL));
}

static void JNICALL on_end(jvmtiEnv *jvmti, JNIEnv *jni)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_foreach(methods, print_method, NULL);
    g_hash_table_foreach(edges, print_edge, NULL);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    jvmtiEnv *jvmti = NULL;
    if (!options || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    prefixes = g_strsplit(options, ",", -1);
    methods = g_hash_table_new(NULL, NULL);
    edges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    /* Only for an agent that may set breakpoints does the interpreter stop fusing pairs of bytecodes. */
    jvmtiCapabilities capabilities = {
        .can_generate_single_step_events = 1,
        .can_generate_method_entry_events = 1,
        .can_generate_breakpoint_events = 1,
    };
    jvmtiEventCallbacks callbacks = {
        .VMInit = on_start,
        .VMDeath = on_end,
        .SingleStep = on_step,
        .MethodEntry = on_entry,
    };
    check((*jvmti)->AddCapabilities(jvmti, &capabilities));
    check((*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks));
    check((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL));
    check((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL));
    return JNI_OK;
}

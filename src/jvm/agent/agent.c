/* The agent's life. Nothing is rewritten until the JVM has started: an earlier hook would turn class data sharing off,
 * and the probes' class could not exist yet. The classes that are there by then are transformed again. */
#include "jvm/agent/agent.h"

#include "jvm/agent/classes.h"
#include "jvm/agent/link.h"
#include "jvm/agent/probes_class.h"
#include "jvm/agent/trees.h"
#include "jvm/agent/tuning.h"
#include "jvm/agent/wrappers.h"
#include "translate/store_client.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

Agent agent;

void *agent_take(size_t bytes)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static StoreShare share;
    pthread_mutex_lock(&lock);
    void *taken = store_share_take(&share, bytes);
    pthread_mutex_unlock(&lock);
    JVM_HEADER->has_filled_store |= !taken;
    return taken;
}

static void listen_for(jvmtiEvent event)
{
    JVMTI(SetEventNotificationMode, JVMTI_ENABLE, event, NULL);
}

static void JNICALL on_start(UNUSED jvmtiEnv *jvmti, JNIEnv *jni, UNUSED jthread thread)
{
    if (!probes_class_define(jni)) {
        (*jni)->ExceptionClear(jni);
        return;
    }
    classes_prepare(jni);
    Origin before = trees_hide();
    agent.machine->is_counting = true;
    listen_for(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
    classes_rewrite_loaded(jni);
    trees_show(before);
}

static void JNICALL on_end(UNUSED jvmtiEnv *jvmti, UNUSED JNIEnv *jni)
{
    link_close();
}

static bool ask_for_events(void)
{
    const jvmtiCapabilities capabilities = {
        .can_retransform_classes = true,
        .can_redefine_classes = true,
        .can_generate_native_method_bind_events = true,
    };
    const jvmtiEventCallbacks callbacks = {
        .VMInit = on_start,
        .VMDeath = on_end,
        .ClassFileLoadHook = classes_on_load,
        .NativeMethodBind = wrappers_on_bind,
    };
    if (JVMTI(AddCapabilities, &capabilities) || JVMTI(SetEventCallbacks, &callbacks, sizeof callbacks))
        return false;
    listen_for(JVMTI_EVENT_VM_INIT);
    listen_for(JVMTI_EVENT_VM_DEATH);
    listen_for(JVMTI_EVENT_NATIVE_METHOD_BIND);
    return true;
}

static void describe_machine(Machine *machine)
{
    JVMTI_FREED char *name = NULL;
    JVMTI_FREED char *version = NULL;
    JVMTI(GetSystemProperty, "java.vm.name", &name);
    JVMTI(GetSystemProperty, "java.vm.version", &version);
    snprintf(machine->name, sizeof machine->name, "%s %s", name ?: "JVM", version ?: "");
    machine->process = getpid();

    jint number = 0;
    JVMTI(GetVersionNumber, &number);
    agent.java_version = (number & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
}

/* Only the user's own mistake stops the JVM. After any other failure it runs uncounted, and the profile says so. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, UNUSED void *reserved)
{
    /* A program that starts another JVM with its own arguments names the agent once more. */
    if (agent.machine)
        return JNI_OK;
    LinkResult link = link_open(options ?: "");
    if (link != LINK_OPEN)
        return link == LINK_REFUSED ? JNI_ERR : JNI_OK;
    Machine *machine = agent_take(sizeof *machine);
    if (!machine || (*vm)->GetEnv(vm, (void **)&agent.jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_OK;
    agent.machine = machine;
    describe_machine(machine);
    store_push(&JVM_HEADER->machines, &machine->next, machine);
    if (trees_prepare() && ask_for_events())
        tuning_apply();
    return JNI_OK;
}

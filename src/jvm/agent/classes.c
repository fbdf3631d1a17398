#include "jvm/agent/classes.h"

#include "jvm/agent/policy.h"
#include "jvm/agent/provenance.h"
#include "jvm/keys.h"

#include <pthread.h>
#include <search.h>

/* A class that is loaded or transformed again keeps its record, and so its contexts. */
typedef struct {
    Name bytes;
    Name origin;
    ClassRecord *record;
} KnownClass;

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static void *known_classes;

static int compare_names(Name a, Name b)
{
    return a.length == b.length ? memcmp(a.bytes, b.bytes, a.length) : a.length < b.length ? -1 : 1;
}

static int compare_known(const void *left, const void *right)
{
    const KnownClass *a = left;
    const KnownClass *b = right;
    return compare_names(a->bytes, b->bytes) ?: compare_names(a->origin, b->origin);
}

static ClassRecord *find_known(Name bytes, Name origin)
{
    pthread_mutex_lock(&known_lock);
    KnownClass *const *found = tfind(&(KnownClass){bytes, origin, NULL}, &known_classes, compare_known);
    ClassRecord *record = found ? (*found)->record : NULL;
    pthread_mutex_unlock(&known_lock);
    return record;
}

static void publish(ClassRecord *record)
{
    store_push(&agent.machine->classes, &record->next, record);
    const char *bytes = (const char *)class_record_bytes(record);
    KnownClass *known = malloc(sizeof *known);
    if (!known)
        return;
    *known =
        (KnownClass){{bytes, record->size}, {bytes + record->size + record->name_bytes, record->origin_bytes}, record};
    pthread_mutex_lock(&known_lock);
    KnownClass *const *kept = tsearch(known, &known_classes, compare_known);
    if (!kept || *kept != known)
        free(known);
    pthread_mutex_unlock(&known_lock);
}

static ClassRecord *record_new(Name bytes, Name name, Name origin, uint16_t method_count)
{
    ClassRecord *record =
        agent_take(sizeof *record + method_count * sizeof(MethodRecord) + bytes.length + name.length + origin.length);
    if (!record)
        return NULL;
    *record = (ClassRecord){.size = (uint32_t)bytes.length,
                            .name_bytes = (uint32_t)name.length,
                            .origin_bytes = (uint32_t)origin.length,
                            .method_count = method_count};
    uint8_t *at = mempcpy(class_record_bytes(record), bytes.bytes, bytes.length);
    memcpy(mempcpy(at, name.bytes, name.length), origin.bytes, origin.length);
    return record;
}

static void note_refusal(Name name, Refusal refusal)
{
    ClassRecord *record = find_known(name, name_of("")) ? NULL : record_new(name, name, name_of(""), 0);
    if (record) {
        record->refusal = (uint8_t)refusal;
        publish(record);
    }
}

static uint32_t *expected_keys(const ClassFile *file, const Method *method, const MethodOrder *order)
{
    uint32_t *keys = calloc(order->word_count + 1, sizeof *keys);
    for (const Anchor *anchor = order->anchors; keys && anchor < order->anchors + order->anchor_count; anchor++) {
        Reader operand = reader_from(method->code, anchor->last_offset + 1U);
        if (anchor->callee_word != NO_WORD)
            keys[anchor->callee_word] = member_call_key(class_member(file, read_u2(&operand)));
    }
    return keys;
}

/* Takes the order's anchors. */
static bool describe_method(ClassRecord *record, const ClassFile *file, uint16_t index, MethodOrder *order)
{
    const Method *method = &file->methods[index];
    Member member = {file->name, method->name, method->descriptor};
    MethodRecord *described = &record->methods[index];
    *described = (MethodRecord){
        .class = store_ref(record),
        .index = index,
        .refusal = (uint8_t)order->refusal,
        .flags = described->flags,
        .identity = member_identity(member),
        .call_key = member_call_key(member),
        .code_length = (uint16_t)order->code_length,
        .word_count = (uint16_t)order->word_count,
        .anchor_count = order->anchor_count,
        .anchors = order->anchors,
        .expected_keys = order->anchors ? expected_keys(file, method, order) : NULL,
    };
    order->anchors = NULL;
    return !described->anchors || described->expected_keys;
}

static Refusal rewrite_recorded(ClassRecord *record, bool is_new, const ClassFile *file, Writer *out)
{
    FREED MethodOrder *orders = calloc(file->method_count + 1U, sizeof *orders);
    if (!orders)
        return REFUSAL_NO_MEMORY;
    for (size_t i = 0; i < file->method_count; i++) {
        const Method *method = &file->methods[i];
        orders[i].id = store_ref(&record->methods[i]);
        record->methods[i].flags =
            policy_treat(record, (Member){file->name, method->name, method->descriptor}, method->access, &orders[i]);
    }
    Refusal refusal = class_rewrite(file, orders, out);
    for (uint16_t i = 0; i < file->method_count; i++) {
        if (is_new && !describe_method(record, file, i, &orders[i]))
            refusal = REFUSAL_NO_MEMORY;
        free(orders[i].anchors);
    }
    return refusal;
}

static bool needs_rewriting(const ClassFile *file, bool is_boot)
{
    for (const Method *method = file->methods; method < file->methods + file->method_count; method++) {
        MethodOrder order;
        policy_treat(&(ClassRecord){.is_excluded = true, .is_boot = is_boot},
                     (Member){file->name, method->name, method->descriptor}, method->access, &order);
        if (order.treatment || order.guard)
            return true;
    }
    return false;
}

bool classes_rewrite(JNIEnv *jni, const Arrival *arrival, Writer *out)
{
    CLEARED_BY(class_file_clear) ClassFile file;
    Refusal refusal = class_file_read(&file, arrival->bytes, arrival->size);
    Name name = file.name.length ? file.name : name_of(arrival->name ?: "a class without a name");
    bool is_included = policy_includes(name);
    if (refusal && is_included)
        note_refusal(name, refusal);
    /* Another agent may hand back what it was given after this one had been at it. */
    if (refusal || policy_is_glue(name) || class_mentions(&file, PROBES_CLASS) ||
        (!is_included && !needs_rewriting(&file, !arrival->loader)))
        return false;

    CLEARED_BY(writer_clear) Writer provenance = {0};
    provenance_find(jni, arrival->loader, arrival->protection_domain, name, &provenance);
    Name bytes = {(const char *)arrival->bytes, arrival->size};
    Name origin = {(const char *)provenance.bytes ?: "", provenance.size};
    ClassRecord *record = find_known(bytes, origin);
    if (record)
        return !record->refusal && !rewrite_recorded(record, false, &file, out);
    record = record_new(bytes, name, origin, file.method_count);
    if (!record)
        return false;
    record->is_excluded = !is_included;
    record->is_boot = !arrival->loader;
    refusal = rewrite_recorded(record, true, &file, out);
    record->refusal = (uint8_t)refusal;
    publish(record);
    return !refusal;
}

void JNICALL classes_on_load(UNUSED jvmtiEnv *jvmti, JNIEnv *jni, UNUSED jclass redefined, jobject loader,
                             const char *name, jobject protection_domain, jint size, const unsigned char *bytes,
                             jint *new_size, unsigned char **new_bytes)
{
    CLEARED_BY(writer_clear) Writer out = {0};
    if (!classes_rewrite(jni, &(Arrival){loader, protection_domain, name, bytes, (size_t)size}, &out) ||
        JVMTI(Allocate, (jlong)out.size, new_bytes) != JVMTI_ERROR_NONE)
        return;
    memcpy(*new_bytes, out.bytes, out.size);
    *new_size = (jint)out.size;
}

void classes_prepare(JNIEnv *jni)
{
    agent.counts_scheduler = policy_includes_scheduler();
    provenance_prepare(jni);
}

static void rewrite_one_by_one(JNIEnv *jni, const jclass *classes, jint count)
{
    for (jint i = 0; i < count; i++) {
        (*jni)->ExceptionClear(jni);
        JVMTI_FREED char *signature = NULL;
        if (JVMTI(RetransformClasses, 1, &classes[i]) && !JVMTI(GetClassSignature, classes[i], &signature, NULL))
            note_refusal((Name){signature + 1, strlen(signature) - 2}, REFUSAL_BY_JVM);
    }
    (*jni)->ExceptionClear(jni);
}

void classes_rewrite_loaded(JNIEnv *jni)
{
    jint count = 0;
    JVMTI_FREED jclass *classes = NULL;
    JVMTI(GetLoadedClasses, &count, &classes);
    /* Or -Xcheck:jni warns of so many references. */
    (*jni)->EnsureLocalCapacity(jni, count);
    jint kept = 0;
    for (jint i = 0; i < count; i++) {
        jboolean is_modifiable = false;
        JVMTI(IsModifiableClass, classes[i], &is_modifiable);
        JVMTI_FREED char *signature = NULL;
        if (is_modifiable && !JVMTI(GetClassSignature, classes[i], &signature, NULL) &&
            !policy_is_glue(name_of(signature + 1)) && strcmp(signature, "L" PROBES_CLASS ";") != 0)
            classes[kept++] = classes[i];
    }
    if (JVMTI(RetransformClasses, kept, classes) != JVMTI_ERROR_NONE)
        rewrite_one_by_one(jni, classes, kept);
}

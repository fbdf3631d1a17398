#include "jvm/library.h"

#include "base/scoped.h"
#include "jvm/keys.h"
#include "jvm/spelling.h"
#include "translate/shared_store.h"

enum {
    DEEPEST_HIERARCHY = 100
};

struct Library {
    GHashTable *by_record;      /* owns the JavaClass */
    GHashTable *by_name;        /* of two with one name, the later */
    GArray *overriding_natives; /* JavaMethod */
};

static const char *const reasons[REFUSAL_COUNT] = {
    [REFUSAL_MALFORMED] = "its class file is malformed, so the JVM got it as it was",
    [REFUSAL_NEWER_VERSION] = "its class file is of a later version than Java 25's; a newer sonde may count it",
    [REFUSAL_UNKNOWN_CONSTANT] = "its class file has a kind of constant that sonde doesn't know",
    [REFUSAL_FULL_POOL] = "its constant pool has no room for the probes",
    [REFUSAL_UNVERIFIABLE] = "its code or its tables are malformed, so the JVM got it as it was",
    [REFUSAL_TOO_LONG] = "with probes it would pass the limit of 65,535 bytes on a method",
    [REFUSAL_FAR_BRANCH] = "with probes one of its branches would pass the limit of 32 KB",
    [REFUSAL_FULL_FRAME] = "it has no room for the probes among its locals or on its stack",
    [REFUSAL_NO_MEMORY] = "there was not enough memory to rewrite it",
    [REFUSAL_BY_JVM] = "it was loaded before the agent started, and the JVM would not change it",
};

char *member_text(Member member)
{
    char *text = g_strdup_printf("%.*s%s%.*s%s%.*s", NAME_ARGS(member.owner), member.owner.length ? "." : "",
                                 NAME_ARGS(member.name), name_starts_with(member.descriptor, "(") ? "" : ":",
                                 NAME_ARGS(member.descriptor));
    for (size_t i = 0; i < member.owner.length && text[i]; i++)
        text[i] = text[i] == '/' ? '.' : text[i];
    return spelling_from_java(text);
}

static guint name_hash(gconstpointer name)
{
    return (guint)key_add(KEY_SEED, *(const Name *)name);
}

static gboolean name_equal(gconstpointer a, gconstpointer b)
{
    return names_equal(*(const Name *)a, *(const Name *)b);
}

static void java_class_free(void *data)
{
    JavaClass *class = data;
    class_file_clear(&class->file);
    g_free(class);
}

static void note_refusal(Draft *draft, const char *what, uint8_t refusal)
{
    draft_add_skipped(draft, what, reasons[refusal < REFUSAL_COUNT ? refusal : REFUSAL_MALFORMED]);
}

static void add_methods(const Library *library, const JavaClass *class, Draft *draft)
{
    for (size_t i = 0; i < class->file.method_count; i++) {
        JavaMethod method = {class, &class->file.methods[i]};
        if ((method.method->access & (ACCESS_NATIVE | ACCESS_STATIC | ACCESS_PRIVATE)) == ACCESS_NATIVE)
            g_array_append_val(library->overriding_natives, method);
        uint8_t refusal = class->record->methods[i].refusal;
        g_autofree char *name = refusal ? member_text(java_method_member(method)) : NULL;
        if (refusal)
            note_refusal(draft, name, refusal);
    }
}

static void add_class(const Library *library, const ClassRecord *shared, Draft *draft)
{
    const ClassRecord record = *shared;
    size_t bytes_at = sizeof record + record.method_count * sizeof(MethodRecord);
    if (!store_checked((uintptr_t)shared, bytes_at + record.size + record.name_bytes + record.origin_bytes))
        return;
    const char *bytes = (const char *)shared + bytes_at;
    if (record.refusal) {
        g_autofree char *name = g_strdelimit(g_strndup(bytes + record.size, record.name_bytes), "/", '.');
        note_refusal(draft, spelling_from_java(name), record.refusal);
        return;
    }
    JavaClass *class = g_new(JavaClass, 1);
    *class = (JavaClass){shared, .origin = {bytes + record.size + record.name_bytes, record.origin_bytes}};
    if (class_file_read(&class->file, (const uint8_t *)bytes, record.size) ||
        class->file.method_count != record.method_count || g_hash_table_contains(library->by_record, shared)) {
        java_class_free(class);
        return;
    }
    g_hash_table_insert(library->by_record, (void *)shared, class);
    if (record.is_excluded)
        return;
    if (!g_hash_table_contains(library->by_name, &class->file.name))
        g_hash_table_insert(library->by_name, &class->file.name, class);
    add_methods(library, class, draft);
}

Library *library_read(const Machine *machine, Draft *draft)
{
    Library *library = g_new(Library, 1);
    *library = (Library){g_hash_table_new_full(NULL, NULL, NULL, java_class_free),
                         g_hash_table_new(name_hash, name_equal), g_array_new(FALSE, FALSE, sizeof(JavaMethod))};
    EACH_IN_STORE (ClassRecord, record, machine->classes)
        add_class(library, record, draft);
    return library;
}

void library_free(Library *library)
{
    g_hash_table_unref(library->by_name);
    g_hash_table_unref(library->by_record);
    g_array_unref(library->overriding_natives);
    g_free(library);
}

JavaMethod library_method(const Library *library, StoreRef method_record)
{
    const MethodRecord *record = store_checked_ref(method_record, sizeof *record);
    const JavaClass *class = record ? g_hash_table_lookup(library->by_record, store_pointer(record->class)) : NULL;
    uint16_t index = class ? record->index : 0;
    return class && index < class->file.method_count ? (JavaMethod){class, &class->file.methods[index]}
                                                     : (JavaMethod){0};
}

static const JavaClass *find_class(const Library *library, Name name)
{
    return g_hash_table_lookup(library->by_name, &name);
}

static bool has_signature(const Method *method, Member member)
{
    return names_equal(method->name, member.name) && names_equal(method->descriptor, member.descriptor);
}

static JavaMethod find_inherited(const Library *library, const JavaClass *class, Member named)
{
    for (int depth = 0; class && depth < DEEPEST_HIERARCHY;
         depth++, class = find_class(library, class->file.super_name))
        for (const Method *method = class->file.methods; method < class->file.methods + class->file.method_count;
             method++)
            if (has_signature(method, named))
                return (JavaMethod){class, method};
    return (JavaMethod){0};
}

/* `steps` bounds the search, since classes that failed to load may inherit from each other in a ring. */
static bool is_subtype(const Library *library, const JavaClass *class, Name name, int *steps)
{
    if (!class || --*steps < 0)
        return false;
    if (names_equal(class->file.name, name))
        return true;
    for (Reader interfaces = class->file.interfaces; reader_has_more(&interfaces);)
        if (is_subtype(library, find_class(library, class_named(&class->file, read_u2(&interfaces))), name, steps))
            return true;
    return is_subtype(library, find_class(library, class->file.super_name), name, steps);
}

/* An interface may declare hashCode(), and a class that implements it inherit Object's. */
static Reach find_native_override(const Library *library, Member named, bool is_abstract, JavaMethod *callee)
{
    unsigned found = 0;
    EACH_ITEM (JavaMethod, native, library->overriding_natives) {
        if (has_signature(native->method, named) &&
            ((is_abstract && native->class->file.super_name.length == 0) ||
             is_subtype(library, native->class, named.owner, &(int){DEEPEST_HIERARCHY}))) {
            *callee = *native;
            found++;
        }
    }
    return found == 1 ? REACH_OVERRIDE : REACH_NOTHING;
}

Reach library_find_unseen_callee(const Library *library, uint8_t opcode, Member named, JavaMethod *callee)
{
    const JavaClass *owner =
        find_class(library, name_starts_with(named.owner, "[") ? name_of("java/lang/Object") : named.owner);
    *callee = find_inherited(library, owner, named);
    if (!owner)
        return REACH_NOTHING;
    if (!callee->class)
        return find_native_override(library, named, false, callee);
    uint16_t access = callee->method->access;
    Member found = java_method_member(*callee);
    if (access & ACCESS_NATIVE || member_is_root_constructor(found) ||
        callee->class->record->methods[callee->method - callee->class->file.methods].refusal)
        return REACH_UNPROBED;
    bool is_bound = opcode == OP_INVOKESTATIC || opcode == OP_INVOKESPECIAL ||
                    access & (ACCESS_FINAL | ACCESS_PRIVATE) || owner->file.access & ACCESS_FINAL;
    if (is_bound || name_is(found.owner, "java/lang/ref/Reference"))
        return callee->class->record->is_boot ? REACH_INTRINSIC : REACH_NOTHING;
    return find_native_override(library, named, access & ACCESS_ABSTRACT, callee);
}

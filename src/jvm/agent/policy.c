#include "jvm/agent/policy.h"

static bool filter_matches(const Filter *filter, Name class_name)
{
    size_t length = strlen(filter->name);
    return name_starts_with(class_name, filter->name) &&
           (class_name.length == length || class_name.bytes[length] == '/' || class_name.bytes[length] == '$');
}

static bool filters_include(Name class_name, bool is_loaded)
{
    bool has_inclusions = false;
    const Filter *longest = NULL;
    for (StoreRef ref = JVM_HEADER->filters; ref;) {
        Filter *filter = store_pointer(ref);
        has_inclusions |= filter->includes;
        if (filter_matches(filter, class_name)) {
            filter->has_matched |= is_loaded;
            longest = longest && strlen(longest->name) >= strlen(filter->name) ? longest : filter;
        }
        ref = filter->next;
    }
    return longest ? longest->includes : !has_inclusions;
}

bool policy_includes(Name class_name)
{
    return filters_include(class_name, true);
}

bool policy_includes_scheduler(void)
{
    return filters_include(name_of("java/lang/VirtualThread"), false);
}

bool policy_is_glue(Name class_name)
{
    static const char *const marks[] = {"$$Lambda", "$$StringConcat", "$$InjectedInvoker", "$$TypeSwitch"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (name_contains(class_name, marks[i]))
            return true;
    return name_starts_with(class_name, "java/lang/invoke/") &&
           (name_contains(class_name, "$Holder") || name_contains(class_name, "/LambdaForm$MH") ||
            name_contains(class_name, "/LambdaForm$DMH") || name_contains(class_name, "/LambdaForm$BMH") ||
            name_contains(class_name, "/LambdaForm$VH") || name_contains(class_name, "/LambdaForm$NFI"));
}

static bool member_is(Member method, const char *owner, const char *name)
{
    return name_is(method.name, name) && name_is(method.owner, owner);
}

static Guard choose_guard(Member method, uint16_t access)
{
    if (access & ACCESS_STATIC)
        return GUARD_NONE;
    if (name_is(method.name, "loadClass") && name_is(method.descriptor, "(Ljava/lang/String;)Ljava/lang/Class;"))
        return GUARD_GIVES_CLASS;
    return member_is(method, "java/lang/ClassLoader", "checkPackageAccess") ? GUARD_RETURNS : GUARD_NONE;
}

static uint8_t scheduling_flags(Member method)
{
    bool schedules = name_starts_with(method.owner, "java/lang/VirtualThread");
    if (name_is(method.name, "runWith") && (schedules || name_is(method.owner, "java/lang/Thread")))
        return METHOD_RUNS_TASK;
    return schedules ? METHOD_SCHEDULES : 0;
}

uint8_t policy_treat(const ClassRecord *class, Member method, uint16_t access, MethodOrder *order)
{
    order->guard = choose_guard(method, access);
    order->treatment = class->is_excluded || member_is_root_constructor(method) ? TREATMENT_NONE : TREATMENT_FULL;
    uint8_t flags = name_is(method.name, "<init>") ? METHOD_CONSTRUCTS : 0;
    if (order->guard)
        flags |= METHOD_IS_UPCALL | METHOD_IS_ALWAYS_SOUGHT;
    if (name_is(method.name, "<clinit>") || name_is(method.owner, "java/lang/invoke/MethodHandleNatives"))
        flags |= METHOD_IS_UPCALL;
    if (!class->is_boot)
        return flags;
    /* HotSpot has its own code for this, which in JDK 8's interpreter reads the field's index out of the bytecodes. */
    if (member_is(method, "java/lang/ref/Reference", "get"))
        order->treatment = TREATMENT_NONE;
    /* The JVM calls this for each module in which an agent has changed a class. */
    if (member_is(method, "jdk/internal/module/Modules", "transformedByAgent")) {
        order->treatment = TREATMENT_FULL;
        flags |= METHOD_IS_UPCALL | METHOD_IS_HIDDEN;
    }
    /* Even where it isn't counted, this tells of each exception that cuts a block short. */
    if (class->is_excluded && member_is(method, "java/lang/Throwable", "<init>")) {
        order->treatment = TREATMENT_ENTRY;
        flags |= METHOD_IS_UPCALL | METHOD_IS_HIDDEN;
    }
    return flags | METHOD_IS_BOOT | scheduling_flags(method);
}

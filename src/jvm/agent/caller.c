#include "jvm/agent/caller.h"

#include "jvm/agent/contexts.h"
#include "jvm/keys.h"

enum {
    USUAL_FRAMES = 10,
    MOST_FRAMES = 512,
    IDENTITY_CACHE_BITS = 13,
};

typedef struct {
    JNIEnv *jni;
    const jvmtiFrameInfo *frames; /* the callee's callers, from the nearest */
    size_t count;
    bool is_whole;
} Stack;

/* An instruction in a context, and how many frames without probes lie between it and the callee. */
typedef struct {
    const JvmContext *context;
    int32_t word;
    uint16_t offset;
    bool is_call;
    size_t frames_between;
} Position;

static uint64_t ask_identity(JNIEnv *jni, jmethodID method)
{
    jclass class = NULL;
    JVMTI_FREED char *owner = NULL;
    JVMTI_FREED char *name = NULL;
    JVMTI_FREED char *descriptor = NULL;
    bool is_named = !JVMTI(GetMethodDeclaringClass, method, &class) && !JVMTI(GetClassSignature, class, &owner, NULL) &&
                    !JVMTI(GetMethodName, method, &name, &descriptor, NULL);
    (*jni)->DeleteLocalRef(jni, class);
    /* A hidden class has its address after a dot. */
    return is_named
               ? member_identity((Member){{owner + 1, strcspn(owner + 1, ".;")}, name_of(name), name_of(descriptor)})
               : 0;
}

/* An entry that two threads have written at once fails its check. */
static uint64_t frame_identity(const Stack *stack, size_t index)
{
    static struct {
        uint64_t identity, check;
    } cache[1 << IDENTITY_CACHE_BITS];
    jmethodID method = stack->frames[index].method;
    __auto_type entry = &cache[(uintptr_t)method * KEY_SEED >> 32 & ((1 << IDENTITY_CACHE_BITS) - 1)];
    uint64_t identity = __atomic_load_n(&entry->identity, __ATOMIC_RELAXED);
    if ((__atomic_load_n(&entry->check, __ATOMIC_RELAXED) ^ identity) != (uintptr_t)method) {
        identity = ask_identity(stack->jni, method);
        __atomic_store_n(&entry->identity, identity, __ATOMIC_RELAXED);
        __atomic_store_n(&entry->check, identity ^ (uintptr_t)method, __ATOMIC_RELAXED);
    }
    return identity;
}

static Stack read_stack(JNIEnv *jni, const MethodRecord *callee, jvmtiFrameInfo *frames, jint room)
{
    jint count = 0;
    bool is_read = JVMTI(GetStackTrace, NULL, 0, room, frames, &count) == JVMTI_ERROR_NONE;
    Stack stack = {jni, frames, (size_t)count, false};
    for (size_t i = 0; is_read && i < stack.count; i++)
        if (frame_identity(&stack, i) == callee->identity)
            return (Stack){jni, frames + i + 1, stack.count - i - 1, count < room};
    return (Stack){0};
}

static const Anchor *anchor_before(const MethodRecord *method, jlocation location)
{
    size_t low = 0;
    size_t high = method->anchor_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (method->anchors[middle].new_offset <= location)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &method->anchors[low - 1] : NULL;
}

/* False if the frame runs other code than was written here, as after another agent's changes. */
static bool locate(const Stack *stack, size_t index, const JvmContext *context, Position *position)
{
    const jvmtiFrameInfo *frame = &stack->frames[index];
    const MethodRecord *method = context_method(context);
    const Anchor *anchor = anchor_before(method, frame->location);
    jlocation first;
    jlocation last;
    if (!anchor || JVMTI(GetMethodLocation, frame->method, &first, &last) || last + 1 != method->code_length)
        return false;
    uint16_t offset = (uint16_t)(frame->location - anchor->new_offset + anchor->old_offset);
    bool is_call = anchor->callee_word != NO_WORD && offset == anchor->last_offset;
    *position = (Position){context, anchor->callee_word, offset, is_call, index};
    return true;
}

static const JvmContext *find_on_chain(const JvmContext *context, uint64_t identity)
{
    while (context && (!context_method(context) || context_method(context)->identity != identity))
        context = context_parent(context);
    return context;
}

static const JvmContext *find_among(const JvmEdge *edge, uint16_t offset, uint64_t identity)
{
    for (; edge; edge = edge_at(&edge->next)) {
        const JvmContext *callee = context_of_words(edge->callee);
        if ((!(edge->flags & EDGE_IS_STRAY) || edge->offset == offset) && !(callee->flags & CONTEXT_IS_HIDDEN) &&
            context_method(callee)->identity == identity)
            return callee;
    }
    return NULL;
}

/* A method tells nothing until its first call, so the nearest frames may lie below the context that was told. */
static bool descend(const Stack *stack, Position *position)
{
    for (size_t index = position->frames_between; index-- > 0;) {
        uint64_t identity = frame_identity(stack, index);
        const JvmContext *callee =
            find_among(origin_first_edge(context_origin(position->context, position->word)), 0, identity)
                ?: find_among(edge_at(&position->context->strays), position->offset, identity);
        if (callee && !locate(stack, index, callee, position))
            return false;
    }
    return true;
}

static bool find_position(const Stack *stack, Origin told, const JvmContext *base, Position *position)
{
    for (size_t index = 0; index < stack->count; index++) {
        const JvmContext *context = find_on_chain(context_of_words(told.words), frame_identity(stack, index));
        if (context)
            return locate(stack, index, context, position) && descend(stack, position);
    }
    *position = (Position){base, 0, 0, true, stack->count};
    return stack->is_whole && descend(stack, position);
}

/* No instruction but a constructor's call runs a constructor, unless it throws. */
static bool is_thrown(const Stack *stack, const Position *position, const MethodRecord *callee)
{
    const MethodRecord *caller = context_method(position->context);
    if (!caller || !(callee->flags & METHOD_CONSTRUCTS))
        return false;
    for (size_t index = 0; index < position->frames_between; index++)
        if (!key_constructs(frame_identity(stack, index)))
            return false;
    if (!position->is_call)
        return true;
    uint32_t expected = caller->expected_keys[position->word];
    return position->frames_between ? !key_constructs(expected) : expected != callee->call_key;
}

static bool look(JNIEnv *jni, jvmtiFrameInfo *frames, jint room, const JvmContext *base, const MethodRecord *callee,
                 Caller *caller)
{
    Stack stack = read_stack(jni, callee, frames, room);
    Position position;
    if (!find_position(&stack, caller->origin, base, &position))
        return stack.is_whole;
    bool throws = is_thrown(&stack, &position, callee);
    *caller = (Caller){context_origin(position.context, position.word), position.offset, 0};
    if (throws || !position.is_call || callee->flags & METHOD_IS_UPCALL)
        caller->flags = EDGE_IS_STRAY | (throws ? EDGE_THROWS : 0) | (position.frames_between ? EDGE_IS_INDIRECT : 0);
    return true;
}

/* While a virtual thread is being mounted, JVMTI waits for that to end, and so would wait for itself. Only the boot
 * loader's code runs then. */
static bool may_look(const JvmContext *context, const MethodRecord *callee)
{
    if (context->flags & CONTEXT_IS_HIDDEN)
        return false;
    return !agent.machine->has_virtual_threads || !(callee->flags & METHOD_IS_BOOT) ||
           (agent.counts_scheduler && !(context->flags & (CONTEXT_SCHEDULES | CONTEXT_IS_PAST_LIMIT)));
}

static bool is_expected(Origin told, const MethodRecord *callee)
{
    const MethodRecord *caller = context_method(context_of_words(told.words));
    return caller && told.word != NO_WORD && caller->expected_keys[told.word] == callee->call_key &&
           !(callee->flags & METHOD_IS_ALWAYS_SOUGHT);
}

Caller caller_find(JNIEnv *jni, Origin told, const JvmContext *base, const MethodRecord *callee)
{
    Caller caller = {told, 0, told.word == NO_WORD ? EDGE_IS_STRAY : 0};
    if (is_expected(told, callee) || !may_look(context_of_words(told.words), callee))
        return caller;
    jvmtiFrameInfo frames[MOST_FRAMES];
    if (!look(jni, frames, USUAL_FRAMES, base, callee, &caller))
        look(jni, frames, MOST_FRAMES, base, callee, &caller);
    return caller;
}

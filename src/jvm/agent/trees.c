#include "jvm/agent/trees.h"

#include "jvm/agent/caller.h"
#include "jvm/agent/contexts.h"
#include "translate/store_client.h"

#include <pthread.h>
#include <search.h>
#include <unistd.h>

#define KINDS_OF_CONTEXT (CONTEXT_IS_HIDDEN | CONTEXT_SCHEDULES)

typedef struct Tree {
    JvmTree shown;
    pthread_mutex_t lock; /* only virtual threads bring another thread here */
    StoreShare share;
    JvmContext *base;
    JvmContext *last;
    JvmContext *folded_root;
    void *past_limit; /* a search tree of the folded root's children */
    struct Tree *next_spare;
} Tree;

static __thread Tree *own_tree;
static pthread_key_t thread_end;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static Tree *spare_trees; /* of threads that have ended */

/* Where calls go once the store is full. Any thread may write there, and nothing reads it. */
static Tree *sink_tree;
static JvmContext *sink;

static JvmContext *context_new(Tree *tree, size_t word_count, uint32_t flags)
{
    JvmContext *context = store_share_take(&tree->share, sizeof *context + word_count * sizeof *context->words);
    if (context)
        *context =
            (JvmContext){.entry.callee = store_ref(context->words), .flags = flags, .tree.edge = store_ref(tree)};
    return context;
}

static Tree *tree_new(uint32_t flags)
{
    StoreShare share = {0};
    Tree *tree = store_share_take(&share, sizeof *tree);
    if (!tree)
        return NULL;
    *tree = (Tree){.shown.thread = gettid(), .lock = PTHREAD_MUTEX_INITIALIZER, .share = share};
    tree->base = context_new(tree, 1, CONTEXT_IS_BASE | flags);
    tree->shown.origin = context_origin(tree->base, 0);
    if (!flags)
        store_push(&agent.machine->threads, &tree->shown.next, tree);
    return tree;
}

static void keep_as_spare(void *ended)
{
    Tree *tree = ended;
    own_tree = NULL;
    tree->shown.origin = context_origin(tree->base, 0);
    pthread_mutex_lock(&spare_lock);
    tree->next_spare = spare_trees;
    spare_trees = tree;
    pthread_mutex_unlock(&spare_lock);
}

/* Past the limit, a new thread must not bring new memory. */
static Tree *take_spare(void)
{
    pthread_mutex_lock(&spare_lock);
    Tree *tree = JVM_HEADER->has_reached_limit ? spare_trees : NULL;
    if (tree)
        spare_trees = tree->next_spare;
    pthread_mutex_unlock(&spare_lock);
    return tree;
}

bool trees_prepare(void)
{
    sink_tree = tree_new(CONTEXT_IS_HIDDEN);
    sink = sink_tree ? context_new(sink_tree, INT16_MAX, CONTEXT_IS_HIDDEN) : NULL;
    if (!sink)
        return false;
    sink->entry.origin = sink_tree->shown.origin = context_origin(sink, NO_WORD);
    sink->entry.flags = EDGE_IS_STRAY;
    return pthread_key_create(&thread_end, keep_as_spare) == 0;
}

JvmTree *trees_current(void)
{
    if (!own_tree && (own_tree = take_spare() ?: tree_new(0)))
        pthread_setspecific(thread_end, own_tree);
    return own_tree ? &own_tree->shown : &sink_tree->shown;
}

Origin trees_hide(void)
{
    JvmTree *tree = trees_current();
    Origin before = tree->origin;
    const JvmContext *hidden = own_tree ? context_new(own_tree, 1, CONTEXT_IS_BASE | CONTEXT_IS_HIDDEN) : NULL;
    tree->origin = hidden ? context_origin(hidden, 0) : before;
    return before;
}

void trees_show(Origin before)
{
    trees_current()->origin = before;
}

/* Sonde may be reading a JVM that still runs, and goes by the count. */
static void enlist(Tree *tree, JvmContext *context)
{
    context->serial = tree->shown.context_count;
    *(tree->last ? &tree->last->next : &tree->shown.first_context) = store_ref(context);
    tree->last = context;
    __atomic_store_n(&tree->shown.context_count, context->serial + 1, __ATOMIC_RELEASE);
}

static int compare_methods(const void *a, const void *b)
{
    StoreRef left = ((const JvmEdge *)a)->method;
    StoreRef right = ((const JvmEdge *)b)->method;
    return (left > right) - (left < right);
}

static JvmContext *context_past_limit(Tree *tree, const MethodRecord *method)
{
    JvmContext *const *known = tfind(&(JvmEdge){.method = store_ref(method)}, &tree->past_limit, compare_methods);
    if (known)
        return *known;
    if (!tree->folded_root && (tree->folded_root = context_new(tree, 0, CONTEXT_IS_PAST_LIMIT)))
        enlist(tree, tree->folded_root);
    JvmContext *context = tree->folded_root ? context_new(tree, method->word_count, CONTEXT_IS_PAST_LIMIT) : NULL;
    if (!context)
        return NULL;
    context->entry.origin = context_origin(tree->folded_root, NO_WORD);
    context->entry.method = store_ref(method);
    enlist(tree, context);
    return tsearch(context, &tree->past_limit, compare_methods) ? context : NULL;
}

static uint32_t kind_of_callee(const JvmContext *caller, const MethodRecord *method)
{
    uint32_t kind = caller->flags & KINDS_OF_CONTEXT;
    kind |= method->flags & METHOD_IS_HIDDEN ? CONTEXT_IS_HIDDEN : 0;
    kind |= method->flags & METHOD_SCHEDULES ? CONTEXT_SCHEDULES : 0;
    return method->flags & METHOD_RUNS_TASK ? kind & ~CONTEXT_SCHEDULES : kind;
}

static JvmContext *find_ancestor(JvmContext *context, StoreRef method, uint32_t kind)
{
    while (context && (context->entry.method != method || (context->flags & KINDS_OF_CONTEXT) != kind))
        context = context_parent(context);
    return context;
}

static bool may_add_context(const JvmContext *caller)
{
    JvmHeader *header = JVM_HEADER;
    if (!header->has_reached_limit &&
        __atomic_fetch_add(&header->context_count, 1, __ATOMIC_RELAXED) >= header->max_contexts)
        header->has_reached_limit = true;
    return !header->has_reached_limit || caller->flags & CONTEXT_IS_BASE;
}

static JvmEdge *add_folded_edge(Tree *tree, JvmEdge edge, const JvmContext *callee)
{
    FoldedEdge *folded = callee ? store_share_take(&tree->share, sizeof *folded) : NULL;
    if (!folded)
        return NULL;
    edge.callee = store_ref(callee->words);
    *folded = (FoldedEdge){edge, tree->shown.folded_edges};
    __atomic_store_n(&tree->shown.folded_edges, store_ref(folded), __ATOMIC_RELEASE);
    return &folded->edge;
}

static JvmEdge *add_edge(Tree *tree, const Caller *from, const MethodRecord *method)
{
    JvmEdge edge = {from->origin, .method = store_ref(method), .offset = from->offset, .flags = from->flags};
    JvmContext *caller = context_of_words(from->origin.words);
    uint32_t kind = kind_of_callee(caller, method);
    const JvmContext *ancestor = find_ancestor(caller, edge.method, kind);
    if (ancestor)
        return add_folded_edge(tree, edge, ancestor);
    if (!(kind & CONTEXT_IS_HIDDEN) && !may_add_context(caller))
        return add_folded_edge(tree, edge, context_past_limit(tree, method));
    JvmContext *context = context_new(tree, method->word_count, kind);
    if (!context)
        return NULL;
    edge.callee = context->entry.callee;
    context->entry = edge;
    if (!(kind & CONTEXT_IS_HIDDEN))
        enlist(tree, context);
    return &context->entry;
}

static JvmEdge *find_edge(const Caller *from, const MethodRecord *method)
{
    bool is_stray = from->flags & EDGE_IS_STRAY;
    JvmEdge *edge = is_stray ? edge_at(&context_of_words(from->origin.words)->strays) : origin_first_edge(from->origin);
    while (edge && (edge->method != store_ref(method) || edge->flags != from->flags ||
                    (is_stray && edge->offset != from->offset)))
        edge = edge_at(&edge->next);
    return edge;
}

static void link_edge(JvmEdge *edge)
{
    JvmEdge *first = origin_first_edge(edge->origin);
    if (edge->flags & EDGE_IS_STRAY || first) {
        StoreRef *link = edge->flags & EDGE_IS_STRAY ? &context_of_words(edge->origin.words)->strays : &first->next;
        edge->next = *link;
        __atomic_store_n(link, store_ref(edge), __ATOMIC_RELEASE);
    } else {
        __atomic_store(origin_callee_word(edge->origin), (&(CalleeWord){store_ref(edge), edge->method}),
                       __ATOMIC_RELEASE);
    }
}

static void note_cut(Tree *tree, const Caller *from)
{
    Cut *cut = store_share_take(&tree->share, sizeof *cut);
    if (!cut)
        return;
    *cut = (Cut){.method = context_of_words(from->origin.words)->entry.method, .offset = from->offset};
    store_push(&agent.machine->cuts, &cut->next, cut);
}

static JvmEdge *find_or_add_edge(const Caller *from, const MethodRecord *method)
{
    Tree *tree = store_pointer(context_of_words(from->origin.words)->tree.edge);
    pthread_mutex_lock(&tree->lock);
    JvmEdge *edge = find_edge(from, method);
    if (!edge && from->flags & EDGE_THROWS)
        note_cut(tree, from);
    if (!edge && (edge = add_edge(tree, from, method)))
        link_edge(edge);
    pthread_mutex_unlock(&tree->lock);
    return edge;
}

const JvmEdge *trees_find_edge(JNIEnv *jni, const MethodRecord *callee)
{
    JvmTree *tree = trees_current();
    Origin told = tree->origin;
    if (!own_tree || JVM_HEADER->has_filled_store)
        return &sink->entry;
    const JvmEdge *edge = find_edge(&(Caller){told, 0, 0}, callee);
    if (edge)
        return edge;
    Caller caller = caller_find(jni, told, own_tree->base, callee);
    edge = find_or_add_edge(&caller, callee);
    if (!edge) {
        JVM_HEADER->has_filled_store = true;
        return &sink->entry;
    }
    tree->origin = edge->origin;
    return edge;
}

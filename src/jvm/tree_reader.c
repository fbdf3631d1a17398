#include "jvm/tree_reader.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "translate/shared_store.h"

/* What is known of a context before its turn comes. */
typedef struct {
    ContextId id;
    ContextId parent;
    int32_t site;
    uint64_t other_calls; /* by folded edges, which ran its first block too */
    uint64_t unseen_calls;
} Known;

typedef struct {
    uint32_t offset;
    uint64_t count;
} Throws;

typedef struct {
    uint32_t offset;
    ContextId id;
} NativeCallee;

typedef struct {
    const TreeSource *source;
    int32_t thread;
    uint32_t context_count;
    Known *known;   /* by serial */
    GArray *folded; /* FoldedCall, whose callee is still a serial */

    /* Of the context at hand. */
    const JvmContext *context;
    JavaFunction *function;
    ContextId id;
    GArray *throws;
    GArray *natives;
    uint64_t *piece_counts;
    BlockCount *counted;
} TreeReader;

/* NULL for one that is hidden, or newer than the snapshot. */
static const JvmContext *shown_context(const TreeReader *reader, StoreRef words)
{
    const JvmContext *context = store_checked((uintptr_t)context_of_words(words), sizeof *context);
    return context && !(context->flags & (CONTEXT_IS_HIDDEN | CONTEXT_IS_BASE)) &&
                   context->serial < reader->context_count
               ? context
               : NULL;
}

static uint32_t call_key_of(const JvmEdge *edge)
{
    const MethodRecord *method = store_checked_ref(edge->method, sizeof *method);
    return method ? method->call_key : 0;
}

/* A class fails to initialise once, though the JVM may make several of these errors for it. */
static bool is_failed_initialisation(const TreeReader *reader, const JvmEdge *edge)
{
    JavaMethod callee = library_method(reader->source->library, edge->method);
    return callee.class && name_is(callee.class->file.name, "java/lang/ExceptionInInitializerError");
}

static void read_throws(const TreeReader *reader)
{
    g_array_set_size(reader->throws, 0);
    int64_t failed_at = -1;
    EACH_IN_STORE (JvmEdge, edge, reader->context->strays) {
        if (!(edge->flags & EDGE_THROWS))
            continue;
        bool has_failed = is_failed_initialisation(reader, edge);
        Throws throws = {edge->offset, has_failed ? failed_at != edge->offset : edge->count};
        failed_at = has_failed ? edge->offset : failed_at;
        g_array_append_val(reader->throws, throws);
    }
}

static uint64_t less_throws(const TreeReader *reader, uint64_t count, uint32_t offset, uint32_t end)
{
    EACH_ITEM (Throws, throws, reader->throws)
        if (throws->offset >= offset && throws->offset < end)
            count -= MIN(count, throws->count);
    return count;
}

static size_t count_pieces(const TreeReader *reader, uint64_t calls)
{
    const Piece *pieces = (const Piece *)reader->function->pieces->data;
    size_t counted = 0;
    for (guint i = 0; i < reader->function->pieces->len; i++) {
        uint64_t count = calls;
        if (!pieces[i].starts_block)
            count = less_throws(reader, reader->piece_counts[i - 1], pieces[i - 1].offset, pieces[i].offset);
        else if (pieces[i].count_word != NO_WORD)
            count = reader->context->words[pieces[i].count_word];
        reader->piece_counts[i] = count;
        reader->counted[counted] = (BlockCount){pieces[i].id, count};
        counted += count > 0;
    }
    return counted;
}

static ContextId add_context(const TreeReader *reader, ContextId parent, int32_t site, CountedContext context)
{
    context.key =
        (ContextKey){parent, context.key.function, parent ? site : 0, reader->source->process, reader->thread};
    return draft_add_counted_context(reader->source->draft, &context);
}

static void place_edge(const TreeReader *reader, const JvmEdge *edge, ContextId caller, uint32_t site, uint64_t unseen)
{
    const JvmContext *callee = shown_context(reader, edge->callee);
    uint32_t serial = callee ? MIN(callee->serial, reader->context_count - 1) : 0;
    if (callee && edge == &callee->entry) {
        Known *known = &reader->known[serial];
        *known = (Known){known->id, caller, (int32_t)site, known->other_calls, unseen};
    } else if (callee) {
        g_array_append_vals(reader->folded, &(FoldedCall){caller, (int32_t)site, serial, edge->count + unseen}, 1);
    }
}

static StoreRef first_edge(const TreeReader *reader, const CallSite *site)
{
    return site->callee_word == NO_WORD ? 0 : (StoreRef)reader->context->words[site->callee_word];
}

static uint64_t count_unseen_calls(const TreeReader *reader, CallSite *site)
{
    uint64_t named = 0;
    uint64_t others = 0;
    EACH_IN_STORE (JvmEdge, edge, first_edge(reader, site))
        *(call_key_of(edge) == site->call_key ? &named : &others) += edge->count;
    uint64_t calls = less_throws(reader, reader->piece_counts[site->piece], site->offset, site->offset + 1);
    if (calls <= named)
        return 0;
    EACH_IN_STORE (JvmEdge, edge, reader->context->strays)
        named += edge->offset == site->offset && edge->flags == EDGE_IS_STRAY && call_key_of(edge) == site->call_key
                     ? edge->count
                     : 0;
    if (!site->is_resolved)
        site->reach =
            library_find_unseen_callee(reader->function->library, site->opcode, site->named, &site->unseen_callee);
    site->is_resolved = true;
    uint64_t seen = named + (site->reach == REACH_OVERRIDE ? others : 0);
    return site->reach == REACH_NOTHING ? 0 : calls - MIN(calls, seen);
}

/* The root constructor has code, which always runs whole. */
static ContextId add_unseen_callee(const TreeReader *reader, const CallSite *site, const JavaFunction *callee,
                                   uint64_t calls)
{
    bool has_run = site->reach == REACH_UNPROBED && callee->pieces->len == 1;
    BlockCount block = {has_run ? g_array_index(callee->pieces, Piece, 0).id : 0, calls};
    return add_context(reader, reader->id, (int32_t)site->offset,
                       (CountedContext){{.function = callee->id}, calls, &block, has_run});
}

static void read_intrinsic_site(const TreeReader *reader, const CallSite *site, const JavaFunction *callee,
                                uint64_t unseen)
{
    const TreeSource *source = reader->source;
    draft_function_row(source->draft, callee->id)->unseen_calls += unseen;
    EACH_IN_STORE (JvmEdge, edge, first_edge(reader, site)) {
        bool is_same = shown_context(reader, edge->callee) &&
                       java_function_of_record(source->functions, source->library, edge->method) == callee;
        place_edge(reader, edge, reader->id, site->offset, is_same ? unseen : 0);
        unseen = is_same ? 0 : unseen;
    }
    if (unseen > 0)
        add_unseen_callee(reader, site, callee, unseen);
}

/* What a site's native callee has called back lies under that. */
static void read_site(const TreeReader *reader, CallSite *site)
{
    uint64_t unseen = count_unseen_calls(reader, site);
    if (unseen > 0 && !site->unseen_function)
        site->unseen_function =
            java_function_of(reader->source->functions, reader->function->library, site->unseen_callee);
    if (unseen > 0 && site->reach == REACH_INTRINSIC) {
        read_intrinsic_site(reader, site, site->unseen_function, unseen);
        return;
    }
    ContextId native = unseen > 0 ? add_unseen_callee(reader, site, site->unseen_function, unseen) : 0;
    EACH_IN_STORE (JvmEdge, edge, first_edge(reader, site)) {
        bool is_called_back = native && site->reach == REACH_UNPROBED && call_key_of(edge) != site->call_key;
        place_edge(reader, edge, is_called_back ? native : reader->id, is_called_back ? 0 : site->offset, 0);
    }
    if (native && reader->context->strays)
        g_array_append_vals(reader->natives, &(NativeCallee){site->offset, native}, 1);
}

static void read_strays(const TreeReader *reader)
{
    EACH_IN_STORE (JvmEdge, edge, reader->context->strays) {
        ContextId native = 0;
        EACH_ITEM (NativeCallee, callee, reader->natives)
            native = callee->offset == edge->offset && edge->flags & EDGE_IS_INDIRECT ? callee->id : native;
        place_edge(reader, edge, native ?: reader->id, native ? 0 : edge->offset, 0);
    }
    g_array_set_size(reader->natives, 0);
}

static bool read_context(TreeReader *reader, const JvmContext *context, uint32_t serial)
{
    const TreeSource *source = reader->source;
    Known *known = &reader->known[serial];
    if (!context->entry.method) {
        known->id =
            source->folded_root ? add_context(reader, 0, 0, (CountedContext){.key.function = source->folded_root}) : 0;
        return known->id != 0;
    }
    JavaFunction *function = java_function_of_record(source->functions, source->library, context->entry.method);
    if (!function || !store_checked((uintptr_t)context, sizeof *context + function->word_count * sizeof(uint64_t)))
        return false;
    const JvmContext *parent = known->parent ? NULL : shown_context(reader, context->entry.origin.words);
    if (parent && parent->serial < serial)
        known->parent = reader->known[parent->serial].id;
    reader->context = context;
    reader->function = function;
    read_throws(reader);
    uint64_t entries = context->entry.count;
    size_t counted = count_pieces(reader, entries + known->other_calls);
    reader->id = known->id = add_context(
        reader, known->parent, known->site,
        (CountedContext){{.function = function->id}, entries + known->unseen_calls, reader->counted, counted});
    EACH_ITEM (CallSite, site, function->sites)
        if (reader->piece_counts[site->piece] > 0 || first_edge(reader, site))
            read_site(reader, site);
    read_strays(reader);
    return true;
}

bool tree_read(const TreeSource *source, const JvmTree *tree, uint32_t context_count)
{
    /* A piece has a byte at least. */
    static uint64_t piece_counts[UINT16_MAX + 1];
    static BlockCount counted[UINT16_MAX + 1];
    g_autofree Known *known = g_new0(Known, context_count + 1);
    g_autoptr(GArray) folded = ROWS_OF(FoldedCall);
    g_autoptr(GArray) throws = ROWS_OF(Throws);
    g_autoptr(GArray) natives = ROWS_OF(NativeCallee);
    TreeReader reader = {source,           tree->thread, context_count, known,  folded,
                         .throws = throws, natives,      piece_counts,  counted};
    EACH_IN_STORE (FoldedEdge, edge, tree->folded_edges) {
        const JvmContext *callee = shown_context(&reader, edge->edge.callee);
        known[callee ? MIN(callee->serial, context_count) : context_count].other_calls += edge->edge.count;
    }
    uint32_t serial = 0;
    EACH_IN_STORE (JvmContext, context, tree->first_context) {
        if (serial == context_count || context->serial != serial || !read_context(&reader, context, serial))
            break;
        serial++;
    }
    EACH_ITEM (FoldedCall, call, folded) {
        call->callee = known[call->callee].id;
        if (call->callee)
            draft_add_folded_call(source->draft, call);
    }
    return serial == context_count;
}

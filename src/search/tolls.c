#include "search/tolls.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "sample/reconcile.h"

static guint key_hash(const void *data)
{
    const TollKey *key = data;
    guint hash = (guint)key->thread->thread * 31 + key->object * 7 + key->cause;
    for (size_t i = 0; i < TOLL_PATH_FRAMES; i++)
        hash = hash * 0x9e3779b1 + pair_hash(place_to_key(key->path[i]));
    return hash;
}

static gboolean key_equal(const void *a, const void *b)
{
    _Static_assert(sizeof(TollKey) == offsetof(TollKey, cause) + sizeof(Cause), "there is no padding to compare");
    return memcmp(a, b, sizeof(TollKey)) == 0;
}

Tolls tolls_new(const Draft *draft)
{
    return (Tolls){draft, g_ptr_array_new_with_free_func(g_free), g_hash_table_new(key_hash, key_equal)};
}

void tolls_clear(Tolls *tolls)
{
    g_hash_table_unref(tolls->by_key);
    g_ptr_array_unref(tolls->all);
}

void toll_path_of(const Draft *draft, const SampleRow *sample, Place path[TOLL_PATH_FRAMES], FunctionId *wrapper)
{
    memset(path, 0, TOLL_PATH_FRAMES * sizeof *path);
    *wrapper = 0;
    size_t count = 0;
    int32_t offset = sample->offset;
    for (ContextId at = sample->context; at && count < TOLL_PATH_FRAMES;) {
        const ContextKey *key = draft_context_key(draft, at);
        if (at == (sample->owner ?: sample->context) ||
            (count > 0 && !draft_function_row(draft, key->function)->is_system))
            path[count++] = (Place){key->function, offset};
        else if (count == 0)
            *wrapper = key->function;
        offset = key->site;
        at = key->parent;
    }
}

static TollKey key_of(const Draft *draft, const SampleRow *sample)
{
    TollKey key = {draft_thread_of(draft, sample->context), .object = sample->object, sample->state, sample->cause};
    if (sample->cause == CAUSE_CPU || sample->cause == CAUSE_QUEUE)
        key.path[0].function = draft_context_key(draft, sample->owner ?: sample->context)->function;
    else
        toll_path_of(draft, sample, key.path, &key.wrapper);
    /* Whichever of a runtime's own instructions a thread spins at, it is the same wait. */
    if (!sample->owner)
        key.path[0].offset = 0;
    return key;
}

void tolls_add(const Tolls *tolls, const SampleRow *sample, int64_t grain_ns)
{
    TollKey key = key_of(tolls->draft, sample);
    Toll *toll = g_hash_table_lookup(tolls->by_key, &key);
    if (!toll) {
        toll = g_new0(Toll, 1);
        toll->key = key;
        g_ptr_array_add(tolls->all, toll);
        g_hash_table_add(tolls->by_key, toll);
    }
    double ns = (double)sample->weight_ns;
    Tally tally = {ns, ns * (double)grain_ns, ns / (double)MAX(grain_ns, 1)};
    tally_add_scaled(&toll->all, tally, 1);
    tally_add_scaled(&toll->recent, tally, 1);
    toll->sized_ns += sample->bytes ? ns : 0;
    toll->log_bytes_ns += sample->bytes ? ns * log(sample->bytes) : 0;
}

void tolls_begin_window(const Tolls *tolls)
{
    EACH_POINTER (Toll, toll, tolls->all)
        toll->recent = (Tally){0};
}

double toll_factor(const Toll *toll)
{
    const TollKey *key = &toll->key;
    return reconcile_factor(key->thread, key->state) + reconcile_unseen_factor(key->thread, key->state);
}

/* In a finished draft that time has rows of its own. */
double toll_unseen_share(const Toll *toll)
{
    const TollKey *key = &toll->key;
    if (key->state == THREAD_RUNNING && key->cause == CAUSE_UNSEEN)
        return 1;
    double factor = reconcile_unseen_factor(key->thread, key->state);
    return factor / (1 + factor);
}

#include "profile/paths.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"

ContextId path_add(Draft *draft, int32_t process, int32_t thread, const Place *places, size_t depth,
                   ContextId *contexts)
{
    ContextId context = 0;
    for (size_t i = 0; i < depth; i++)
        contexts[i] = context = draft_context(
            draft, &(ContextKey){context, places[i].function, i ? places[i - 1].offset : 0, process, thread});
    return context;
}

static void list_places(const ContextKey *keys, ContextId context, int32_t offset, GArray *places)
{
    guint depth = 0;
    for (ContextId at = context; at; at = keys[at - 1].parent)
        depth++;
    g_array_set_size(places, depth);
    for (ContextId at = context; at; offset = keys[at - 1].site, at = keys[at - 1].parent)
        g_array_index(places, Place, --depth) = (Place){keys[at - 1].function, offset};
}

void path_list(const Draft *draft, ContextId context, int32_t offset, GArray *places)
{
    list_places((const ContextKey *)draft->contexts->data, context, offset, places);
}

static size_t count_below(const ContextKey *keys, ContextId context, ContextId ancestor)
{
    size_t count = 0;
    for (; context && context != ancestor; context = keys[context - 1].parent)
        count++;
    return context ? count : 0;
}

typedef struct {
    Draft *draft;
    const ContextKey *old_keys;
    PlaceMap *map;
    void *data;
    GArray *places;
    GArray *contexts;
} Rewrite;

static void rewrite_path(const Rewrite *rewrite, ContextId *context, int32_t *offset, ContextId *owner)
{
    const ContextKey *key = &rewrite->old_keys[*context - 1];
    size_t below_owner = count_below(rewrite->old_keys, *context, *owner);
    list_places(rewrite->old_keys, *context, *offset, rewrite->places);
    EACH_ITEM (Place, place, rewrite->places)
        *place = rewrite->map(*place, rewrite->data);
    const Place *places = (const Place *)rewrite->places->data;
    guint depth = rewrite->places->len;
    ContextId *contexts = (ContextId *)g_array_set_size(rewrite->contexts, depth)->data;
    *context = path_add(rewrite->draft, key->process, key->thread, places, depth, contexts);
    *offset = places[depth - 1].offset;
    *owner = *owner ? contexts[depth - 1 - below_owner] : 0;
}

void paths_rewrite(Draft *draft, PlaceMap *map, void *data)
{
    g_autoptr(GArray) old_keys = draft_take_contexts(draft);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Place));
    g_autoptr(GArray) contexts = g_array_new(FALSE, FALSE, sizeof(ContextId));
    Rewrite rewrite = {draft, (const ContextKey *)old_keys->data, map, data, places, contexts};
    EACH_ITEM (SampleRow, sample, draft->samples)
        rewrite_path(&rewrite, &sample->context, &sample->offset, &sample->owner);
    EACH_ITEM (HolderRow, holder, draft->holders)
        rewrite_path(&rewrite, &holder->context, &holder->offset, &holder->owner);
}

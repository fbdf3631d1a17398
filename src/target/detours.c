#include "target/detours.h"

#include "base/scoped.h"

typedef struct {
    Range addrs;
    GArray *marks;
} Detour;

struct Detours {
    GTree *by_addr;
};

static void detour_free(void *data)
{
    Detour *detour = data;
    g_array_unref(detour->marks);
    g_free(detour);
}

Detours *detours_new(void)
{
    Detours *detours = g_new(Detours, 1);
    detours->by_addr = g_tree_new_full(range_compare, NULL, NULL, detour_free);
    return detours;
}

void detours_free(Detours *detours)
{
    g_tree_unref(detours->by_addr);
    g_free(detours);
}

void detours_add(Detours *detours, Range addrs, GArray *marks)
{
    Detour *detour = g_new(Detour, 1);
    *detour = (Detour){addrs, g_array_ref(marks)};
    g_tree_replace(detours->by_addr, &detour->addrs, detour);
}

const CodeMark *detours_find(const Detours *detours, uint64_t runtime_addr)
{
    const Detour *detour = g_tree_lookup(detours->by_addr, &(Range){runtime_addr, runtime_addr + 1});
    const CodeMark *found = NULL;
    if (detour)
        EACH_ITEM (CodeMark, mark, detour->marks)
            if (mark->addr <= runtime_addr)
                found = mark;
    return found;
}

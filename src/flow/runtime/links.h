/* The process's counts of control edges, and of links from one site to another. Only the thread that has the turn uses
 * them. */
#pragma once

#include "flow/runtime/scopes.h"

/* Finds it or adds it. Where there are too many, it gives one that nobody reads. */
LinkRecord *links_find(ToolThread *me, uint32_t scope, SiteId from, SiteId to, LinkKind kind);

static inline LinkRecord *links_find_again(ToolThread *me, uint32_t scope, SiteId from, SiteId to, LinkKind kind)
{
    StoreRef *last = &sites[to].links[kind];
    LinkRecord *link = store_pointer(*last);
    if (*last && link->key.from == from && link->key.scope == scope)
        return link;
    link = links_find(me, scope, from, to, kind);
    *last = link->key.to ? store_ref(link) : *last;
    return link;
}

void links_look_at_home(const ToolThread *me, LinkRecord *link, uint64_t addr);

static inline void links_count(const ToolThread *me, LinkRecord *link, uint64_t addr)
{
    link->count += link->last_access != me->access;
    link->last_access = me->access;
    if (link->looks_left-- == 0)
        links_look_at_home(me, link, addr);
}

StoreRef links_site_record(const ToolThread *me, SiteId id);

/* A new process has none. */
void links_begin(ToolThread *me);

/* Returns its record. */
StoreRef edges_find(ToolThread *me, const ToolBlock *from, const ToolBlock *to, bool is_call);

static inline void edges_count_remembered(ToolThread *me, ToolBlock *from, const ToolBlock *to, bool is_call)
{
    HeapRef ref = heap_ref(to);
    unsigned which = from->edges[0].to != ref;
    if (from->edges[which].to != ref) {
        from->edges[1] = from->edges[0];
        from->edges[0].to = ref;
        from->edges[0].record = edges_find(me, from, to, is_call);
        which = 0;
    }
    ((EdgeRecord *)store_pointer(from->edges[which].record))->count++;
}

static inline void edges_count(ToolThread *me, ToolBlock *from, const ToolBlock *to)
{
    edges_count_remembered(me, from, to, false);
}

static inline void edges_count_call(ToolThread *me, ToolBlock *from, const ToolBlock *to)
{
    edges_count_remembered(me, from, to, true);
}

static inline void edges_count_arrival(ToolThread *me, const ToolBlock *to)
{
    ((EdgeRecord *)store_pointer(edges_find(me, NULL, to, true)))->count++;
}

/* The process's counts of control edges, and of links from one site to another. Only the thread that has the turn uses
 * them. */
#pragma once

#include "flow/runtime/scopes.h"

/* Finds it or adds it. Where there are too many, it gives one that nobody reads. */
LinkRecord *links_find(ToolThread *me, uint32_t scope, SiteId from, SiteId to, LinkKind kind);

enum {
    RECENT_LINK_BITS = 17 /* they fill one huge page */
};

extern RecentLink *recent_links __attribute__((visibility("hidden")));

/* The same, for what is found often. Most sites go on with one writer, so that link is kept at the site. */
static inline LinkRecord *links_find_again(ToolThread *me, uint32_t scope, SiteId from, SiteId to, LinkKind kind)
{
    uint64_t ends = (uint64_t)from << 32 | to | (kind + 1) << SITE_BITS;
    bool is_kept = kind == LINK_RAW || kind == LINK_WAW || kind == LINK_FLOW;
    RecentLink *last = &sites[to].last_link;
    if (is_kept && USUALLY(last->sites == ends) && USUALLY(last->scope == scope))
        return store_pointer(last->record);
    RecentLink *recent = &recent_links[(ends + scope) * 0x9e3779b97f4a7c15 >> (64 - RECENT_LINK_BITS)];
    if (SELDOM(recent->sites != ends || recent->scope != scope))
        *recent = (RecentLink){ends, scope, store_ref(links_find(me, scope, from, to, kind))};
    if (is_kept)
        *last = *recent;
    return store_pointer(recent->record);
}

void links_look_at_home(ToolThread *me, LinkRecord *link, uint64_t addr);

static inline void links_count(ToolThread *me, LinkRecord *link, uint64_t addr)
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

static inline void edges_count_known(KnownEdge edge)
{
    ((EdgeRecord *)store_pointer(edge.record))->count++;
}

static inline KnownEdge edges_known(const KnownEdge *edges, HeapRef to)
{
    return edges[edges[0].to != to];
}

static inline void edges_count(ToolThread *me, ToolBlock *from, const ToolBlock *to, bool is_call)
{
    KnownEdge edge = edges_known(from->far_edges, heap_ref(to));
    if (SELDOM(edge.to != heap_ref(to))) {
        KnownEdge *edges = !from->is_call && !is_call && from->loop == to->loop ? from->player.edges : from->far_edges;
        edge = edges[edges[0].to != 0] = (KnownEdge){heap_ref(to), edges_find(me, from, to, is_call)};
    }
    edges_count_known(edge);
}

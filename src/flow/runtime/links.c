#include "flow/runtime/links.h"

#include "flow/runtime/heap_blocks.h"
#include "flow/runtime/timeline.h"
#include "translate/runtime/table.h"

enum {
    MOST_LINKS_FOR_LOOP = 4096, /* or they would take memory without bound */
    /* A loop is tangled by so many obstacles, once one of its links has been met so often. */
    TANGLING_OBSTACLES = 16,
    TANGLING_COUNT = 20000,
    RECENT_EDGE_BITS = 12,
    MOST_FLOWS = 1 << 19,
};

typedef struct {
    StoreRef from; /* plus one for a call; a record is longer than that */
    StoreRef to, record;
} RecentEdge;

RecentLink *recent_links;
static RecentEdge recent_edges[1 << RECENT_EDGE_BITS];
static Table links, edges;
static uint32_t flow_count;
static LinkRecord *unread;

void links_begin(ToolThread *me)
{
    if (recent_links) {
        heap_release_pages(recent_links, sizeof *recent_links << RECENT_LINK_BITS);
        __builtin_memset(recent_edges, 0, sizeof recent_edges);
    } else {
        recent_links = heap_take_dense_pages(sizeof *recent_links << RECENT_LINK_BITS);
    }
    table_clear(&links);
    table_clear(&edges);
    flow_count = 0;
    unread = store_take(me->thread, sizeof *unread);
}

StoreRef links_site_record(const ToolThread *me, SiteId id)
{
    SiteFacts *site = &site_facts[id];
    if (!site->record && id) {
        SiteRecord *record = store_take(me->thread, sizeof *record);
        record->spot = site->spot;
        site->record = store_ref(record);
        record->partner = sites[id].is_unpaired ? 0 : links_site_record(me, sites[id].partner);
    }
    return site->record;
}

static bool is_link(uint32_t ref, const void *key)
{
    const LinkKey *known = &((const LinkRecord *)store_pointer(ref))->key;
    const LinkKey *wanted = key;
    return known->scope == wanted->scope && known->from == wanted->from && known->to == wanted->to;
}

static void give_up_on_loop(ToolThread *me, StoreRef record)
{
    ((LoopRecord *)store_pointer(record))->doubts |= DOUBT_TOO_MANY;
    for (Span *span = me->spans; span < me->spans + me->span_count; span++)
        if (span->loop && span->open.open.record == record)
            span->loop->is_tangled = true;
    timeline_review(me);
}

static bool has_room(ToolThread *me, uint32_t scope, LinkKind kind)
{
    if (kind == LINK_FLOW) {
        process_record->has_lost_flows = flow_count == MOST_FLOWS;
        flow_count += flow_count < MOST_FLOWS;
        return !process_record->has_lost_flows;
    }
    if (kind > LINK_USE)
        return true;
    LoopRecord *loop = store_pointer(scope);
    bool is_full = loop->dependence_count == MOST_LINKS_FOR_LOOP;
    loop->dependence_count += !is_full;
    if (is_full)
        give_up_on_loop(me, scope);
    return !is_full;
}

APART LinkRecord *links_find(ToolThread *me, uint32_t scope, SiteId from, SiteId to, LinkKind kind)
{
    LinkKey key = {scope, from, to | kind << SITE_BITS};
    uint32_t hash = hash_of((uint64_t)scope << 32 | from, key.to);
    const TableEntry *entry = table_find(&links, hash, is_link, &key);
    if (entry)
        return store_pointer(entry->ref);
    if (!has_room(me, scope, kind)) {
        unread->distance = 1;
        unread->looks_left = UINT32_MAX;
        return unread;
    }
    LinkRecord *link = store_take(me->thread, sizeof *link);
    *link = (LinkRecord){key, UINT32_MAX, .last_access = me->access - 1, .from = links_site_record(me, from),
                         .to = links_site_record(me, to)};
    store_push(&process_record->links, &link->next, link);
    table_add(&links, hash, store_ref(link));
    return link;
}

/* Frames lie in the order of their addresses, unless the thread has changed stacks. */
static const Frame *frame_holding(const ToolThread *me, uint64_t addr)
{
    const Frame *frame = me->frame;
    if (addr < scopes_stack_floor(me))
        return NULL;
    for (size_t count = (size_t)(me->frame - me->frames); count > 0;) {
        size_t half = count / 2;
        bool is_inside = frame[-(ptrdiff_t)half].sp <= addr;
        frame -= is_inside ? half + 1 : 0;
        count = is_inside ? count - half - 1 : half;
    }
    return frame->sp - addr <= INT32_MAX ? frame : NULL;
}

static Home home_of(const ToolThread *me, uint64_t addr)
{
    if (addr >= KERNEL_STATE_ADDR)
        return (Home){addr, HOME_KERNEL, 0, (int32_t)(addr - KERNEL_STATE_ADDR) - 1};
    const Frame *frame = frame_holding(me, addr);
    const ToolBlock *block = frame == me->frame && me->last->routine ? me->last : frame ? frame->last : NULL;
    if (frame)
        return (Home){addr, HOME_FRAME, block ? block->record : 0, (int32_t)(addr - frame->sp)};
    SiteId site;
    if (heap_blocks_find(addr, &site))
        return (Home){addr, HOME_HEAP, links_site_record(me, site), 0};
    if (me->fs_base - addr < KERNEL_PAGE_BYTES)
        return (Home){addr, HOME_THREAD, 0, 0};
    uint64_t bias;
    uint32_t module = code_module_below(addr, &bias);
    return module && addr - bias <= INT32_MAX ? (Home){addr, HOME_MODULE, module, (int32_t)(addr - bias)}
                                              : (Home){addr, HOME_UNKNOWN, 0, 0};
}

/* What is read after a store that is no update, and outside the stack, is neither a counter nor a sum. */
static void weigh_obstacle(ToolThread *me, const LinkRecord *link, bool is_new)
{
    if (link_kind(link) != LINK_RAW || !link->key.scope)
        return;
    LoopRecord *loop = store_pointer(link->key.scope);
    loop->obstacle_count += is_new && link->homes[0].kind != HOME_FRAME && sites[link->key.from].is_unpaired;
    loop->highest_count = MAX(loop->highest_count, link->count);
    if (loop->obstacle_count >= TANGLING_OBSTACLES && loop->highest_count >= TANGLING_COUNT)
        give_up_on_loop(me, link->key.scope);
}

/* At ever longer gaps, since it takes far longer than an access. */
RARE void links_look_at_home(ToolThread *me, LinkRecord *link, uint64_t addr)
{
    bool is_new = !link->homes[0].addr;
    link->looks_left = (uint32_t)MIN(link->count / 2, UINT32_MAX);
    if (is_new)
        link->homes[0] = link->homes[1] = home_of(me, addr);
    else if (addr < link->homes[0].addr || addr > link->homes[1].addr)
        link->homes[addr > link->homes[1].addr] = home_of(me, addr);
    weigh_obstacle(me, link, is_new);
}

static bool is_edge(uint32_t ref, const void *key)
{
    const EdgeRecord *known = store_pointer(ref);
    const EdgeRecord *wanted = key;
    return known->from == wanted->from && known->to == wanted->to && known->is_call == wanted->is_call;
}

static StoreRef find_edge(ToolThread *me, EdgeRecord wanted)
{
    uint32_t hash = hash_of(wanted.from, wanted.to);
    const TableEntry *entry = table_find(&edges, hash, is_edge, &wanted);
    if (entry)
        return entry->ref;
    EdgeRecord *edge = store_take(me->thread, sizeof *edge);
    *edge = wanted;
    store_push(&process_record->edges, &edge->next, edge);
    table_add(&edges, hash, store_ref(edge));
    return store_ref(edge);
}

StoreRef edges_find(ToolThread *me, const ToolBlock *from, const ToolBlock *to, bool is_call)
{
    StoreRef from_record = from ? from->record : 0;
    RecentEdge *recent = &recent_edges[(from_record * 0x9e3779b1 + to->record * 0x85ebca6b) >> (32 - RECENT_EDGE_BITS)];
    if (recent->from != from_record + is_call || recent->to != to->record)
        *recent = (RecentEdge){from_record + is_call, to->record,
                               find_edge(me, (EdgeRecord){.from = from_record, .to = to->record, .is_call = is_call})};
    return recent->record;
}

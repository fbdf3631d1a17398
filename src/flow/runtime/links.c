#include "flow/runtime/links.h"

#include "flow/runtime/heap_blocks.h"
#include "translate/runtime/table.h"

enum {
    /* A loop with more is past help, and they would take memory without bound. */
    MOST_LINKS_FOR_LOOP = 1024,
    MOST_FLOWS = 1 << 19,
};

static Table links, edges;
static uint32_t flow_count;
static LinkRecord *unread;

void links_begin(ToolThread *me)
{
    table_clear(&links);
    table_clear(&edges);
    flow_count = 0;
    unread = store_take(me->thread, sizeof *unread);
}

StoreRef links_site_record(const ToolThread *me, SiteId id)
{
    Site *site = &sites[id];
    if (!site->record && id) {
        SiteRecord *record = store_take(me->thread, sizeof *record);
        record->spot = site->spot;
        site->record = store_ref(record);
        record->partner = site->is_unpaired ? 0 : links_site_record(me, site->partner);
    }
    return site->record;
}

static bool is_link(uint32_t ref, const void *key)
{
    const LinkKey *known = &((const LinkRecord *)store_pointer(ref))->key;
    const LinkKey *wanted = key;
    return known->scope == wanted->scope && known->from == wanted->from && known->to == wanted->to;
}

static bool has_room(uint32_t scope, LinkKind kind)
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
    loop->doubts |= is_full ? DOUBT_TOO_MANY : 0;
    return !is_full;
}

LinkRecord *links_find(ToolThread *me, uint32_t scope, SiteId from, SiteId to, LinkKind kind)
{
    LinkKey key = {scope, from, to | kind << SITE_BITS};
    uint32_t hash = hash_of((uint64_t)scope << 32 | from, key.to);
    const TableEntry *entry = table_find(&links, hash, is_link, &key);
    if (entry)
        return store_pointer(entry->ref);
    if (!has_room(scope, kind)) {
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
    if (addr < me->sp - RED_ZONE_BYTES)
        return NULL;
    for (size_t count = (size_t)(me->frame - me->frames); count > 0;) {
        size_t half = count / 2;
        bool is_inside = frame[-(ptrdiff_t)half].sp <= addr;
        frame -= is_inside ? half + 1 : 0;
        count = is_inside ? count - half - 1 : half;
    }
    return frame->sp - addr <= INT32_MAX && frame->last ? frame : NULL;
}

static Home home_of(const ToolThread *me, uint64_t addr)
{
    if (addr >= KERNEL_STATE_ADDR)
        return (Home){addr, HOME_KERNEL, 0, (int32_t)(addr - KERNEL_STATE_ADDR) - 1};
    const Frame *frame = frame_holding(me, addr);
    if (frame)
        return (Home){addr, HOME_FRAME, frame->last->record, (int32_t)(addr - frame->sp)};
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

/* At ever longer gaps, since it takes far longer than an access. */
void links_look_at_home(const ToolThread *me, LinkRecord *link, uint64_t addr)
{
    link->looks_left = (uint32_t)MIN(link->count / 2, UINT32_MAX);
    if (!link->homes[0].addr)
        link->homes[0] = link->homes[1] = home_of(me, addr);
    else if (addr < link->homes[0].addr || addr > link->homes[1].addr)
        link->homes[addr > link->homes[1].addr] = home_of(me, addr);
}

static bool is_edge(uint32_t ref, const void *key)
{
    const EdgeRecord *known = store_pointer(ref);
    const EdgeRecord *wanted = key;
    return known->from == wanted->from && known->to == wanted->to && known->is_call == wanted->is_call;
}

StoreRef edges_find(ToolThread *me, const ToolBlock *from, const ToolBlock *to, bool is_call)
{
    EdgeRecord wanted = {.from = from ? from->record : 0, .to = to->record, .is_call = is_call};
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

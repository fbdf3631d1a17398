#include "fleet/collector/held_lists.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <stdatomic.h>

#define FRESH_NS (2 * SECONDS) /* what other collectors have stored goes unseen for so long */

enum {
    SLOTS = 256
};

typedef struct {
    Source source;
    int64_t read_ns; /* when the reading began */
    GBytes *body;
    char *etag;
    atomic_int_least64_t changed_ns;
} Slot;

struct HeldLists {
    Slot slots[SLOTS];
};

HeldLists *held_lists_new(void)
{
    return g_new0(HeldLists, 1);
}

static void slot_clear(Slot *slot)
{
    source_clear(&slot->source);
    g_clear_pointer(&slot->body, g_bytes_unref);
    g_clear_pointer(&slot->etag, g_free);
}

void held_lists_free(HeldLists *lists)
{
    for (size_t i = 0; i < SLOTS; i++)
        slot_clear(&lists->slots[i]);
    g_free(lists);
}

static Slot *slot_of(HeldLists *lists, const Source *source)
{
    return &lists->slots[(g_str_hash(source->service) * 31 + g_str_hash(source->version)) % SLOTS];
}

void held_lists_note_change(HeldLists *lists, const Source *source)
{
    slot_of(lists, source)->changed_ns = clock_now_ns();
}

/* One that was read after the question came will do however much has changed, so a crowd shares one reading. */
static bool slot_answers(const Slot *slot, const Source *source, int64_t arrived_ns)
{
    return slot->body && g_str_equal(slot->source.service, source->service) &&
           g_str_equal(slot->source.version, source->version) &&
           slot->read_ns > MAX(MIN(slot->changed_ns, arrived_ns), arrived_ns - FRESH_NS);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const HeldPhase *)a)->phase, ((const HeldPhase *)b)->phase);
}

/* The order changes with every batch. The tag ignores it, or devices would fetch the same phases again and again. */
static bool slot_fill(Slot *slot, Store *store, const Source *source, GError **error)
{
    int64_t read_ns = clock_now_ns();
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(HeldPhase));
    if (!store->methods->read_held(store, source, held, error))
        return false;
    slot_clear(slot);
    slot->source = source_copy(source);
    slot->read_ns = read_ns;
    slot->body = wire_encode_held(held);
    g_array_sort(held, compare_keys);
    g_autoptr(GBytes) sorted = wire_encode_held(held);
    slot->etag = wire_etag(sorted);
    return true;
}

bool held_lists_serve(HeldLists *lists, Store *store, Exchange *exchange, int64_t arrived_ns, GError **error)
{
    g_auto(GStrv) parameters = exchange_parameters(exchange);
    Source source = {"", "", (char *[]){NULL}};
    for (char **name = parameters; *name; name += 2) {
        source.service = g_str_equal(*name, "service") ? name[1] : source.service;
        source.version = g_str_equal(*name, "version") ? name[1] : source.version;
    }
    Slot *slot = slot_of(lists, &source);
    if (!source_check(&source, error) ||
        !(slot_answers(slot, &source, arrived_ns) || slot_fill(slot, store, &source, error)))
        return false;
    bool is_known = strstr(exchange_header(exchange, "If-None-Match") ?: "", slot->etag);
    exchange_add_header(exchange, "ETag", slot->etag);
    exchange_answer(exchange, is_known ? HTTP_NOT_MODIFIED : HTTP_OK, NULL, is_known ? NULL : slot->body);
    return true;
}

#include "translate/runtime/lookup.h"

enum {
    /* A call that passes arguments on the stack leaves its return address that much lower. */
    MOST_ARGUMENT_WORDS = 32
};

void lookup_remember(Thread *thread, uint64_t site, uint64_t target_addr, uint64_t code_addr, Cursor cursor)
{
    *guest_lookup_entry(&thread->cpu, site, target_addr) = (LookupEntry){-target_addr, -site, code_addr, cursor};
}

void lookup_forget(Thread *thread, Range targets)
{
    LookupEntry *entries = guest_lookup_table(&thread->cpu);
    for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
        if (range_holds(targets, -entries[i].negated_target) && entries[i].negated_site)
            entries[i].negated_site = 0;
}

static Cursor take_slot(const Thread *thread, const Thread *owner, uint64_t stack_addr, const Block *to,
                        CursorTest *fits)
{
    ReturnSlot *slot = guest_return_slot(&owner->cpu, stack_addr);
    Cursor cursor = slot->continuation ? slot->cursor : NULL;
    if (!cursor || !fits(cursor, to))
        return NULL;
    if (owner == thread || !thread->leaves_slots)
        slot->continuation = 0;
    return cursor;
}

Cursor lookup_take_frame(Thread *thread, const Block *to, CursorTest *fits)
{
    uint64_t top_addr = guest_sp(&thread->cpu) - RETURN_ADDRESS_BYTES;
    Cursor cursor = take_slot(thread, thread, top_addr, to, fits);
    if (!cursor && thread->parent)
        cursor = take_slot(thread, thread->parent, top_addr, to, fits);
    for (uint64_t word = 1; !cursor && word <= MOST_ARGUMENT_WORDS; word++)
        cursor = take_slot(thread, thread, top_addr - word * RETURN_ADDRESS_BYTES, to, fits);
    for (const Thread *other = threads_first(); !cursor && other; other = other->next)
        cursor = take_slot(thread, other, top_addr, to, fits);
    return cursor;
}

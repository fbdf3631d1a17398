#include "translate/runtime/table.h"

enum {
    FIRST_CAPACITY = 512,
    GROWTH = 4, /* so that less time goes to moving entries */
};

static size_t body_bytes(uint32_t mask)
{
    return sizeof(TableBody) + ((size_t)mask + 1) * sizeof(TableEntry);
}

static void body_add(TableBody *body, TableEntry entry)
{
    uint32_t at = entry.hash;
    while (body->entries[at & body->mask].ref)
        at++;
    body->entries[at & body->mask].hash = entry.hash;
    __atomic_store_n(&body->entries[at & body->mask].ref, entry.ref, __ATOMIC_RELEASE);
    body->count++;
}

static void table_grow(Table *table)
{
    TableBody *old = table->body;
    uint32_t mask = (old ? (old->mask + 1) * GROWTH : FIRST_CAPACITY) - 1;
    TableBody *body = heap_take_dense_pages(body_bytes(mask));
    fill_pages(body, body_bytes(mask));
    body->mask = mask;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->entries[i].ref)
            body_add(body, old->entries[i]);
    __atomic_store_n(&table->body, body, __ATOMIC_RELEASE);
    if (old)
        heap_release_pages(old, body_bytes(old->mask));
}

void table_add(Table *table, uint32_t hash, uint32_t ref)
{
    if (!table->body || table->body->count > table->body->mask / 4 * 3)
        table_grow(table);
    body_add(table->body, (TableEntry){hash, ref});
}

void table_clear(Table *table)
{
    if (table->body)
        heap_release_pages(table->body, body_bytes(table->body->mask));
    table->body = NULL;
}

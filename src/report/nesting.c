#include "report/nesting.h"

#include "report/sections.h"

typedef struct {
    GHashTable *children; /* from an id to the array of its rows; the roots are under 0 */
    GPtrArray *stack;     /* rows that wait for their place in the order */
    int limit;
} Walk;

static gpointer field_key(const json_t *row, const char *key)
{
    return GSIZE_TO_POINTER(field_count(row, key));
}

static void lists_append(GHashTable *lists, gpointer key, json_t *row)
{
    if (!g_hash_table_contains(lists, key))
        g_hash_table_insert(lists, key, json_array());
    json_array_append(g_hash_table_lookup(lists, key), row);
}

static void list_free(gpointer list)
{
    json_decref(list);
}

/* Stacks the first children of a row and counts the rest. A list is taken once, so a cycle ends. */
static void walk_take_children(Walk *walk, gpointer id, json_int_t depth, json_t *parent_row)
{
    const json_t *children = g_hash_table_lookup(walk->children, id);
    size_t shown = limit_count(walk->limit, json_array_size(children));
    json_object_set_new(parent_row, "folded",
                        document_count(field_count(parent_row, "folded") + json_array_size(children) - shown));
    while (shown-- > 0) {
        json_t *child = json_array_get(children, shown);
        json_object_set_new(child, "depth", json_integer(depth));
        g_ptr_array_add(walk->stack, child);
    }
    g_hash_table_remove(walk->children, id);
}

json_t *rows_nest(const json_t *all, int limit, json_t *root)
{
    g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, list_free);
    for (size_t i = 0; i < json_array_size(all); i++)
        lists_append(children, field_key(json_array_get(all, i), "parent"), json_array_get(all, i));

    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    Walk walk = {children, stack, limit};
    json_t *rows = json_array();
    walk_take_children(&walk, NULL, 0, root);
    while (stack->len > 0) {
        json_t *row = g_ptr_array_steal_index(stack, stack->len - 1);
        json_array_append(rows, row);
        walk_take_children(&walk, field_key(row, "id"), (json_int_t)field_count(row, "depth") + 1, row);
    }
    return rows;
}

/* Hash tables whose keys are numbers, kept in the pointers themselves. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline void *pair_key(uint32_t high, uint32_t low)
{
    return (void *)((uintptr_t)high << 32 | low);
}

/* GLib's own hash of a pointer drops the high half. */
static inline guint pair_hash(const void *key)
{
    return (guint)((uintptr_t)key * 0x9e3779b97f4a7c15 >> 32);
}

/* Numbers keys from 1, in the order in which they first come. A new key becomes the table's. */
static inline uint32_t key_number(GHashTable *numbers, void *key)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
    if (!number) {
        number = g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));
    }
    return number;
}

/* The same for text, in a table from text_numbers_new(), which keeps copies. */
static inline uint32_t text_number(GHashTable *numbers, const char *text)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text)) ?: key_number(numbers, g_strdup(text));
}

static inline GHashTable *text_numbers_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

#include "profile/name_table.h"

NameTable name_table_start(void)
{
    return (NameTable){g_hash_table_new(NULL, NULL), g_ptr_array_new()};
}

Value name_table_id(NameTable *table, const char *name)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(table->ids, name));
    if (name && !id) {
        g_ptr_array_add(table->names, (void *)name);
        id = table->names->len;
        g_hash_table_insert(table->ids, (void *)name, GUINT_TO_POINTER(id));
    }
    return value_id(id);
}

void name_table_finish(NameTable *table, Inserter *inserter)
{
    for (guint i = 0; i < table->names->len; i++)
        INSERT(inserter, "_names", value_id(i + 1), value_text(table->names->pdata[i]));
    g_hash_table_unref(table->ids);
    g_ptr_array_unref(table->names);
}

/* Which kinds of instruction ran. */
#include "base/keys.h"
#include "base/scoped.h"
#include "report/metrics/parts.h"

/* The names are constants, so their addresses tell them apart. */
static void add_to_kind(GArray *kinds, GHashTable *numbers, const char *name, uint64_t count)
{
    uint32_t number = key_number(numbers, (void *)name);
    if (number > kinds->len)
        tallied_add(kinds, (Place){0}, name, 0);
    g_array_index(kinds, Tallied, number - 1).count += count;
}

json_t *measure_mix(const MetricScope *scope)
{
    g_autoptr(GArray) categories = g_array_new(FALSE, FALSE, sizeof(Tallied));
    g_autoptr(GArray) mnemonics = g_array_new(FALSE, FALSE, sizeof(Tallied));
    g_autoptr(GHashTable) category_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) mnemonic_numbers = g_hash_table_new(NULL, NULL);
    uint64_t reads = 0;
    uint64_t writes = 0;
    EACH_ITEM (Step, step, scope->ground->steps) {
        if (!scope->holds[step->place.function])
            continue;
        add_to_kind(categories, category_numbers, step->kind.category, step->count);
        add_to_kind(mnemonics, mnemonic_numbers, step->kind.mnemonic, step->count);
        reads += step->kind.reads_memory ? step->count : 0;
        writes += step->kind.writes_memory ? step->count : 0;
    }
    return json_pack("{sosososo}", "categories", tallied_by_what(categories, "category", "instructions", 0),
                     "mnemonics", tallied_by_what(mnemonics, "mnemonic", "instructions", scope->limit), "memory_reads",
                     document_count(reads), "memory_writes", document_count(writes));
}

#include "digest/held.h"

#include "base/keys.h"
#include "base/scoped.h"

enum {
    MOST_ALIASES = 4096
};

struct Aliases {
    GHashTable *held_keys; /* by the device's own */
};

Aliases *aliases_new(void)
{
    return g_memdup2(&(Aliases){g_hash_table_new(pair_hash, NULL)}, sizeof(Aliases));
}

void aliases_free(Aliases *aliases)
{
    g_hash_table_unref(aliases->held_keys);
    g_free(aliases);
}

static const HeldPhase *find_by_key(const GArray *held, Key phase)
{
    EACH_ITEM (HeldPhase, row, held)
        if (row->phase == phase)
            return row;
    return NULL;
}

const HeldPhase *held_find(const GArray *held, const DigestUsage *usage)
{
    const HeldPhase *nearest = find_by_key(held, usage->phase);
    if (nearest || signature_total(&usage->signature) == 0)
        return nearest;
    /* A phase that has drifted is near to its former self, which is just what it must not be taken for. */
    double least = usage->family == usage->phase ? HELD_DISTANCE : DRIFT / 2;
    EACH_ITEM (HeldPhase, row, held) {
        double distance = signature_distance(&usage->signature, &row->signature);
        if (distance < least && signature_total(&row->signature) > 0) {
            least = distance;
            nearest = row;
        }
    }
    return nearest;
}

static Key alias_of(const Aliases *aliases, Key phase)
{
    return (Key)g_hash_table_lookup(aliases->held_keys, (void *)phase) ?: phase;
}

static void find_alias(Aliases *aliases, const DigestUsage *usage, const GArray *held)
{
    if (usage->phase == NO_PHASE || find_by_key(held, alias_of(aliases, usage->phase)))
        return;
    const HeldPhase *match = held_find(held, usage);
    if (g_hash_table_size(aliases->held_keys) == MOST_ALIASES)
        g_hash_table_remove_all(aliases->held_keys);
    if (match)
        g_hash_table_insert(aliases->held_keys, (void *)usage->phase, (void *)match->phase);
    else
        g_hash_table_remove(aliases->held_keys, (void *)usage->phase);
}

static bool is_needless(const GArray *held, const Aliases *aliases, Key phase)
{
    const HeldPhase *match = find_by_key(held, alias_of(aliases, phase));
    return match && match->samples >= ENOUGH_SAMPLES;
}

Digest *digest_defer(const Digest *digest, const GArray *held, Aliases *aliases)
{
    Digest *deferred = digest_new();
    EACH_ITEM (DigestUsage, own, digest->usages)
        find_alias(aliases, own, held);
    EACH_ITEM (DigestUsage, own, digest->usages) {
        DigestUsage usage = *own;
        usage.phase = alias_of(aliases, own->phase);
        usage.family = alias_of(aliases, own->family);
        digest_add_usage(deferred, &usage);
    }
    EACH_ITEM (DigestDetail, own, digest->details) {
        if (is_needless(held, aliases, own->phase))
            continue;
        DigestDetail detail = *own;
        detail.phase = alias_of(aliases, own->phase);
        digest_copy_stack(deferred, digest, detail.stack);
        digest_add_detail(deferred, &detail);
    }
    EACH_ITEM (DigestCalls, own, digest->calls) {
        if (is_needless(held, aliases, own->phase))
            continue;
        digest_copy_function(deferred, digest, own->function);
        digest_add_calls(deferred,
                         &(DigestCalls){alias_of(aliases, own->phase), own->function, own->calls, own->cpu_ns});
    }
    return deferred;
}

#include "digest/held.h"

#include "base/keys.h"
#include "base/scoped.h"

enum {
    MOST_ALIASES = 4096
};

struct Aliases {
    GHashTable *held_keys; /* by the device's own; that of a phase which it founded is the same */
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

/* The whole profile's error is least when samples go by the share to the power of 2/3. It is taken in coarse steps, so
 * that a share which wavers doesn't bring a trickle of stacks. */
uint64_t samples_wanted(double share, bool is_founder)
{
    if (is_founder || share >= 1.0 / 4)
        return ENOUGH_SAMPLES;
    return share >= 1.0 / 32 ? ENOUGH_SAMPLES / 4 : ENOUGH_SAMPLES / 16;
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
    g_hash_table_insert(aliases->held_keys, (void *)usage->phase, (void *)(match ? match->phase : usage->phase));
}

/* The keys of the held phases that have enough samples for their shares of this digest. */
static GHashTable *find_sated(const Digest *digest, const GArray *held, const Aliases *aliases)
{
    double cpu_ns = 1;
    EACH_ITEM (DigestUsage, usage, digest->usages)
        cpu_ns += (double)usage->cpu_ns;
    GHashTable *sated = g_hash_table_new(pair_hash, NULL);
    EACH_ITEM (HeldPhase, row, held) {
        const DigestUsage *usage = digest_usage(digest, row->phase);
        bool is_founder = (Key)g_hash_table_lookup(aliases->held_keys, (void *)row->phase) == row->phase;
        if (row->samples >= samples_wanted(usage ? (double)usage->cpu_ns / cpu_ns : 0, is_founder))
            g_hash_table_add(sated, (void *)row->phase);
    }
    return sated;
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
    g_autoptr(GHashTable) sated = find_sated(deferred, held, aliases);
    EACH_ITEM (DigestDetail, own, digest->details) {
        DigestDetail detail = *own;
        detail.phase = alias_of(aliases, own->phase);
        if (g_hash_table_contains(sated, (void *)detail.phase))
            continue;
        digest_copy_stack(deferred, digest, detail.stack);
        digest_add_detail(deferred, &detail);
    }
    EACH_ITEM (DigestCalls, own, digest->calls) {
        DigestCalls calls = *own;
        calls.phase = alias_of(aliases, own->phase);
        if (g_hash_table_contains(sated, (void *)calls.phase))
            continue;
        digest_copy_function(deferred, digest, calls.function);
        digest_add_calls(deferred, &calls);
    }
    return deferred;
}

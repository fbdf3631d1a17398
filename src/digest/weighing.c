#include "digest/weighing.h"

#include "base/keys.h"
#include "base/scoped.h"

#include <math.h>

/* Samples from one interval are much alike, so each tells less of the phase's mix than a sparse one. */
#define DENSE_SAMPLE_WORTH 0.25
/* Below this share of its phase, a bucket without details is not worth borrowing any. */
#define LEAST_BORROWING_SHARE 0.002

typedef struct {
    GPtrArray *details;
    double weights[SIGNATURE_BUCKETS];
    double weight;
    double samples;
} Detailed;

typedef struct {
    GHashTable *by_phase; /* Detailed */
    GArray *portions;
} Scales;

static void detailed_free(void *data)
{
    g_ptr_array_unref(((Detailed *)data)->details);
    g_free(data);
}

static void sort_in(const Scales *scales, const DigestDetail *detail)
{
    Detailed *detailed = g_hash_table_lookup(scales->by_phase, (void *)detail->phase);
    if (!detailed) {
        detailed = g_memdup2(&(Detailed){.details = g_ptr_array_new()}, sizeof(Detailed));
        g_hash_table_insert(scales->by_phase, (void *)detail->phase, detailed);
    }
    g_ptr_array_add(detailed->details, (void *)detail);
    detailed->weights[detail->bucket] += (double)detail->weight_ns;
    detailed->weight += (double)detail->weight_ns;
    detailed->samples += (double)detail->samples;
}

/* An interval that straddles two phases counts as one of them, and brings it some of the other's buckets. */
static const Detailed *find_lender(const Scales *scales, int bucket)
{
    const Detailed *lender = NULL;
    double most = 0;
    GHashTableIter phases;
    g_hash_table_iter_init(&phases, scales->by_phase);
    for (const Detailed *detailed; g_hash_table_iter_next(&phases, NULL, (void **)&detailed);) {
        if (detailed->weights[bucket] > most * detailed->weight) {
            most = detailed->weights[bucket] / detailed->weight;
            lender = detailed;
        }
    }
    return lender;
}

static void borrow(const Scales *scales, const DigestUsage *usage, const Detailed *lender, uint32_t bucket,
                   double cpu_ns)
{
    EACH_POINTER (const DigestDetail, detail, lender->details)
        if (detail->bucket == bucket)
            g_array_append_vals(scales->portions,
                                &(Portion){usage, detail->stack,
                                           .cpu_ns = cpu_ns * (double)detail->weight_ns / lender->weights[bucket]},
                                1);
}

static void weigh_phase(const Scales *scales, const DigestUsage *usage, const Detailed *own)
{
    double hits = (double)signature_total(&usage->signature);
    double by_hits = hits > 0 ? 1 / (hits + own->samples * DENSE_SAMPLE_WORTH) : 0;
    double shares[SIGNATURE_BUCKETS];
    double unplaced = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++) {
        double share = shares[bucket] =
            (double)usage->signature.hits[bucket] * by_hits + (1 - hits * by_hits) * own->weights[bucket] / own->weight;
        if (own->weights[bucket] > 0)
            continue;
        const Detailed *lender = share >= LEAST_BORROWING_SHARE ? find_lender(scales, bucket) : NULL;
        if (lender)
            borrow(scales, usage, lender, bucket, share * (double)usage->cpu_ns);
        else
            unplaced += share;
    }
    EACH_POINTER (const DigestDetail, detail, own->details) {
        double share = (shares[detail->bucket] / own->weights[detail->bucket] + unplaced / own->weight) *
                       (double)detail->weight_ns;
        g_array_append_vals(scales->portions,
                            &(Portion){usage, detail->stack, share * (double)usage->cpu_ns, detail->samples}, 1);
    }
}

GArray *digest_weigh(const Digest *digest)
{
    g_autoptr(GHashTable) by_phase = g_hash_table_new_full(pair_hash, NULL, NULL, detailed_free);
    Scales scales = {by_phase, g_array_new(FALSE, FALSE, sizeof(Portion))};
    EACH_ITEM (DigestDetail, detail, digest->details)
        if (detail->weight_ns > 0 && detail->bucket < SIGNATURE_BUCKETS)
            sort_in(&scales, detail);
    EACH_ITEM (DigestUsage, usage, digest->usages) {
        const Detailed *own = g_hash_table_lookup(by_phase, (void *)usage->phase);
        if (own)
            weigh_phase(&scales, usage, own);
        else
            g_array_append_vals(scales.portions, &(Portion){usage, .cpu_ns = (double)usage->cpu_ns}, 1);
    }
    return scales.portions;
}

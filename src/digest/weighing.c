#include "digest/weighing.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "digest/blending.h"

#include <math.h>

/* In hits: how many it takes for the signature to count as much as the details' own mix. */
#define HITS_TO_OUTWEIGH 200.0
/* How far a share can be out when it is taken from a few dense intervals. */
#define CHANCE_OF_FEW_INTERVALS 0.05

static void add_portion(GArray *portions, const DigestUsage *usage, const DigestDetail *detail, double share)
{
    g_array_append_vals(portions, &(Portion){usage, detail->stack, share * (double)usage->cpu_ns, detail->samples}, 1);
}

static void weigh_by_time(GArray *portions, const DigestUsage *usage, const GPtrArray *details)
{
    double weight_ns = 0;
    EACH_POINTER (const DigestDetail, detail, details)
        weight_ns += (double)detail->weight_ns;
    EACH_POINTER (const DigestDetail, detail, details)
        add_portion(portions, usage, detail, (double)detail->weight_ns / weight_ns);
}

static uint32_t bucket_of(const DigestDetail *detail)
{
    return detail->bucket % SIGNATURE_BUCKETS;
}

/* Turns each bucket's share of the details into the factor that brings it towards its share of the signature. Hits in
 * a bucket without details are spread over the others. */
static void find_factors(const Signature *signature, double *buckets)
{
    double hits = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        hits += buckets[bucket] > 0 ? (double)signature->hits[bucket] : 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        if (buckets[bucket] > 0)
            buckets[bucket] =
                ((double)signature->hits[bucket] / buckets[bucket] + HITS_TO_OUTWEIGH) / (hits + HITS_TO_OUTWEIGH);
}

static void weigh_by_signature(GArray *portions, const Digest *digest, const DigestUsage *usage,
                               const GPtrArray *details, double whole)
{
    g_autofree double *shares = details_blend(digest, details);
    double buckets[SIGNATURE_BUCKETS] = {0};
    for (guint i = 0; i < details->len; i++)
        buckets[bucket_of(details->pdata[i])] += shares[i];
    find_factors(&usage->signature, buckets);
    for (guint i = 0; i < details->len; i++)
        add_portion(portions, usage, details->pdata[i], whole * shares[i] * buckets[bucket_of(details->pdata[i])]);
}

static double count_dense(const GPtrArray *details)
{
    double samples = 0;
    EACH_POINTER (const DigestDetail, detail, details)
        samples += detail->bucket >= DENSE_BUCKETS ? (double)detail->samples : 0;
    return samples;
}

/* The share of a phase that its unseen details stand for. If the sparse clock missed far more than dense samples found,
 * the rest was ordinary work, in threads whose clocks the kernel gave to their children. */
static double find_unseen_share(const DigestUsage *usage, const GPtrArray *unseen, const GPtrArray *all)
{
    if (unseen->len == all->len)
        return 1;
    double missed = (double)usage->signature.hits[UNSEEN_BUCKET] / fmax((double)signature_total(&usage->signature), 1);
    double found = count_dense(unseen) / fmax(count_dense(all), 1);
    return found > 0 && missed < found + CHANCE_OF_FEW_INTERVALS ? missed : found;
}

/* What the sparse clock can't see is known from dense samples alone, so the two are not to be compared there. */
static void weigh_phase(GArray *portions, const Digest *digest, const DigestUsage *usage, const GPtrArray *details)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    EACH_POINTER (DigestDetail, detail, details)
        g_ptr_array_add(bucket_of(detail) == UNSEEN_BUCKET ? unseen : seen, detail);
    double unseen_share = find_unseen_share(usage, unseen, details);
    weigh_by_signature(portions, digest, usage, seen, 1 - unseen_share);
    weigh_by_signature(portions, digest, usage, unseen, unseen_share);
}

GArray *digest_weigh(const Digest *digest)
{
    g_autoptr(GHashTable) by_phase = g_hash_table_new_full(pair_hash, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    EACH_ITEM (DigestDetail, detail, digest->details) {
        if (detail->samples == 0 || (detail->phase == NO_PHASE && detail->weight_ns <= 0))
            continue;
        GPtrArray *details = g_hash_table_lookup(by_phase, (void *)detail->phase);
        if (!details)
            g_hash_table_insert(by_phase, (void *)detail->phase, details = g_ptr_array_new());
        g_ptr_array_add(details, detail);
    }
    GArray *portions = g_array_new(FALSE, FALSE, sizeof(Portion));
    EACH_ITEM (DigestUsage, usage, digest->usages) {
        const GPtrArray *details = g_hash_table_lookup(by_phase, (void *)usage->phase);
        if (!details)
            add_portion(portions, usage, &(DigestDetail){0}, 1);
        else if (usage->phase == NO_PHASE)
            weigh_by_time(portions, usage, details);
        else
            weigh_phase(portions, digest, usage, details);
    }
    return portions;
}

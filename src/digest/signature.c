#include "digest/signature.h"

#include <math.h>

uint64_t signature_total(const Signature *signature)
{
    uint64_t total = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        total += signature->hits[bucket];
    return total;
}

void signature_add(Signature *sum, const Signature *part)
{
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        sum->hits[bucket] += part->hits[bucket];
}

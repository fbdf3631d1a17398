#include "digest/signature.h"

#include <math.h>

/* In hits to a bucket, where nothing is known: most behaviours keep to some of the buckets. */
#define BLANK_PRIOR 0.15
#define LEAST_STRAY_SHARE 0.01

enum {
    MOST_FACTORS = 4 /* in one bucket, so that the product over all of them fits a long double */
};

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

/* How far a binomial count is from its mean, on average. */
static double mean_deviation(double trials, double chance)
{
    chance = fmin(chance, 1 - chance);
    double mean = trials * chance;
    return mean < 1 ? 2 * mean * pow(1 - chance, trials) : sqrt(2 * mean * (1 - chance) / M_PI);
}

/* If both came from one behaviour, each of a bucket's samples would be a's with the same chance. */
double signature_distance(const Signature *a, const Signature *b)
{
    double a_total = (double)signature_total(a);
    double b_total = (double)signature_total(b);
    if (a_total == 0 || b_total == 0)
        return 0;
    double chance = a_total / (a_total + b_total);
    double observed = 0;
    double noise = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++) {
        double both = (double)a->hits[bucket] + (double)b->hits[bucket];
        observed += fabs((double)a->hits[bucket] - both * chance);
        noise += mean_deviation(both, chance);
    }
    double most = 2 * a_total * (1 - chance);
    return noise < most ? fmax(observed - noise, 0) / (most - noise) : 0;
}

static double log_of_rising_product(double first, double count)
{
    return lgamma_r(first + count, &(int){0}) - lgamma_r(first, &(int){0});
}

/* How much is to be expected outside what has been seen, by Good and Turing's estimate. */
static double find_stray_share(const Signature *model, double total)
{
    double seen_once = 0;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
        seen_once += model->hits[bucket] == 1;
    return fmax((seen_once + 1) / (total + 1), LEAST_STRAY_SHARE);
}

/* The Dirichlet-multinomial distribution, without the factor that all models share. */
static double likelihood_under(const Signature *model, double trust, double prior, const Signature *samples)
{
    double weight = (double)signature_total(model) * trust + prior * SIGNATURE_BUCKETS;
    double likelihood = -log_of_rising_product(weight, (double)signature_total(samples));
    long double product = 1;
    for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++) {
        uint64_t hits = samples->hits[bucket];
        double expected = (double)model->hits[bucket] * trust + prior;
        if (hits > MOST_FACTORS)
            likelihood += log_of_rising_product(expected, (double)hits);
        else
            while (hits-- > 0)
                product *= expected + (double)hits;
    }
    return likelihood + (double)logl(product);
}

/* A young model can't yet tell whether it is narrow or flat, so it gets the benefit of the doubt. */
double signature_likelihood(const Signature *model, double firmness, const Signature *samples)
{
    double known = (double)signature_total(model);
    double trust = 1 / (1 + known / firmness);
    double as_flat = known < firmness ? likelihood_under(model, trust, BLANK_PRIOR, samples) : -INFINITY;
    if (known == 0)
        return as_flat;
    double strays = find_stray_share(model, known);
    double prior = known * trust * strays / SIGNATURE_BUCKETS;
    return fmax(as_flat, likelihood_under(model, trust * (1 - strays), prior, samples));
}

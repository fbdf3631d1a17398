/* Simulated programs: a few stacks, each with its share of the time, sampled by a seeded generator. */
#pragma once

#include "base/scoped.h"
#include "search/search.h"

#undef fail /* cmocka has its own */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Functions from this id on are the system's. */
enum {
    FIRST_SYSTEM_FUNCTION = 900,
    SAMPLE_NS = 1000000,
};

typedef struct {
    GArray *places;
    double share;
} Path;

typedef struct {
    GRand *random;
    GArray *paths;
    Evidence *evidence;
    Search *search;
    int64_t now_ns;
} Simulation;

static inline bool is_system_function(FunctionId function, G_GNUC_UNUSED void *data)
{
    return function >= FIRST_SYSTEM_FUNCTION;
}

static inline void path_clear(void *path)
{
    g_array_unref(((Path *)path)->places);
}

static inline Simulation simulation_new(Strategy strategy, guint32 seed)
{
    Simulation simulation = {
        .random = g_rand_new_with_seed(seed),
        .paths = g_array_new(FALSE, FALSE, sizeof(Path)),
        .evidence = evidence_new(is_system_function, NULL),
    };
    g_array_set_clear_func(simulation.paths, path_clear);
    simulation.search = search_new(strategy, simulation.evidence);
    return simulation;
}

static inline void simulation_clear(Simulation *simulation)
{
    search_free(simulation->search);
    evidence_free(simulation->evidence);
    g_array_unref(simulation->paths);
    g_rand_free(simulation->random);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Simulation, simulation_clear)

/* The functions start at the root and end with 0. Shares are relative to their sum. */
static inline void add_path_of(const Simulation *simulation, double share, const FunctionId *functions)
{
    Path path = {g_array_new(FALSE, FALSE, sizeof(Place)), share};
    for (; *functions; functions++)
        g_array_append_vals(path.places, &(Place){.function = *functions}, 1);
    g_array_append_val(simulation->paths, path);
}

#define add_path(simulation, share, ...) add_path_of(simulation, share, (FunctionId[]){__VA_ARGS__, 0})

static inline void take_sample(Simulation *simulation, double weight_ns)
{
    double left = 0;
    EACH_ITEM (Path, path, simulation->paths)
        left += path->share;
    left *= g_rand_double(simulation->random);
    const Path *path = (const Path *)simulation->paths->data;
    for (guint i = 1; i < simulation->paths->len && left >= path->share; i++, path++)
        left -= path->share;
    evidence_add(simulation->evidence, (const Place *)path->places->data, path->places->len, weight_ns);
}

static inline void run_for_samples(Simulation *simulation, int samples)
{
    for (int i = 0; i < samples; i++) {
        simulation->now_ns += SAMPLE_NS;
        take_sample(simulation, SAMPLE_NS);
        search_step(simulation->search, simulation->now_ns);
    }
}

static inline void run_to_end(Simulation *simulation, int samples)
{
    run_for_samples(simulation, samples);
    search_finish(simulation->search, simulation->now_ns);
}

static inline const Finding *finding_of(const Simulation *simulation, FunctionId function)
{
    EACH_ITEM (Finding, finding, search_findings(simulation->search))
        if (finding->function == function)
            return finding;
    return NULL;
}

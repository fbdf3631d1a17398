#include "session/generated.h"

#include "base/clock.h"
#include "profile/paths.h"
#include "target/jit_map.h"

#define MAP_LIFE_NS (2 * MILLISECONDS)

enum {
    MOST_NAMELESS = 1 << 18
};

/* The generated code of one process. */
typedef struct {
    JitMap *map;
    int64_t refreshed_ns;
    GHashTable *offsets; /* by address: those that stand for its nameless ones */
} Source;

typedef struct {
    const Source *source;
    uint64_t addr;
} Nameless;

struct Generated {
    Target *target;
    Catalog *catalog;
    GHashTable *sources; /* by pid */
    GArray *nameless;    /* by offset, less one */
    uint64_t named_late;
};

static void source_free(void *data)
{
    Source *source = data;
    jit_map_free(source->map);
    g_hash_table_unref(source->offsets);
    g_free(source);
}

Generated *generated_new(Target *target, Catalog *catalog)
{
    Generated *generated = g_new(Generated, 1);
    *generated = (Generated){target, catalog, g_hash_table_new_full(NULL, NULL, NULL, source_free),
                             .nameless = g_array_new(FALSE, FALSE, sizeof(Nameless))};
    return generated;
}

void generated_free(Generated *generated)
{
    g_hash_table_unref(generated->sources);
    g_array_unref(generated->nameless);
    g_free(generated);
}

static Source *fresh_source(const Generated *generated, pid_t pid)
{
    Source *source = g_hash_table_lookup(generated->sources, GINT_TO_POINTER(pid));
    if (!source) {
        source = g_new(Source, 1);
        *source =
            (Source){jit_map_new(pid, target_find_process(generated->target, pid)), 0, g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(generated->sources, GINT_TO_POINTER(pid), source);
    }
    if (clock_now_ns() - source->refreshed_ns >= MAP_LIFE_NS) {
        jit_map_refresh(source->map);
        source->refreshed_ns = clock_now_ns();
    }
    return source;
}

static Place place_in(const Generated *generated, const JitSymbol *symbol, uint64_t addr)
{
    return (Place){catalog_generated_function_id(generated->catalog, symbol->name),
                   (int32_t)(addr - symbol->addrs.start)};
}

Place generated_place(Generated *generated, pid_t pid, const Frame *frame)
{
    Source *source = fresh_source(generated, pid);
    uint64_t addr = frame->addr - frame->is_return;
    const JitSymbol *symbol = jit_map_find(source->map, addr);
    if (symbol)
        return place_in(generated, symbol, addr);
    int32_t offset = GPOINTER_TO_INT(g_hash_table_lookup(source->offsets, (void *)addr));
    if (!offset && generated->nameless->len < MOST_NAMELESS) {
        offset = (int32_t)g_array_append_vals(generated->nameless, &(Nameless){source, addr}, 1)->len;
        g_hash_table_insert(source->offsets, (void *)addr, GINT_TO_POINTER(offset));
    }
    return (Place){catalog_stand_in(generated->catalog, STAND_IN_UNKNOWN), offset};
}

static Place name_late(Place place, void *data)
{
    Generated *generated = data;
    if (!catalog_is_stand_in(generated->catalog, place.function, STAND_IN_UNKNOWN) || !place.offset)
        return place;
    const Nameless *nameless = &g_array_index(generated->nameless, Nameless, place.offset - 1);
    const JitSymbol *symbol = jit_map_find(nameless->source->map, nameless->addr);
    generated->named_late += symbol != NULL;
    return symbol ? place_in(generated, symbol, nameless->addr) : (Place){.function = place.function};
}

uint64_t generated_finish(Generated *generated)
{
    if (generated->nameless->len == 0)
        return 0;
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, generated->sources);
    for (Source *source; g_hash_table_iter_next(&sources, NULL, (void **)&source);)
        jit_map_refresh(source->map);
    paths_rewrite(catalog_draft(generated->catalog), name_late, generated);
    return generated->named_late;
}

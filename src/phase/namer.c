#include "phase/namer.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "phase/gatherer.h"
#include "target/jit_map.h"

#define JIT_MAP_LIFE_NS (100 * MILLISECONDS)

enum {
    KNOWN_FRAMES = 8192,
    MOST_DEPTH = 1024,
};

typedef struct {
    const Module *module;
    uint64_t addr; /* less one for a return address */
    const Function *function;
    Key key;
    int32_t offset;
    bool is_system;
} KnownFrame;

typedef struct {
    JitMap *map;
    int64_t stale_ns;
} Generator;

struct Namer {
    Target *target;
    bool keeps_offsets;
    GHashTable *module_keys;
    GHashTable *generators; /* by pid */
    KnownFrame known[KNOWN_FRAMES];
};

static void generator_free(void *generator)
{
    jit_map_free(((Generator *)generator)->map);
    g_free(generator);
}

Namer *namer_new(Target *target, bool keeps_offsets)
{
    Namer *namer = g_new0(Namer, 1);
    namer->target = target;
    namer->keeps_offsets = keeps_offsets;
    namer->module_keys = g_hash_table_new(NULL, NULL);
    namer->generators = g_hash_table_new_full(NULL, NULL, NULL, generator_free);
    return namer;
}

void namer_free(Namer *namer)
{
    g_hash_table_unref(namer->module_keys);
    g_hash_table_unref(namer->generators);
    g_free(namer);
}

static gboolean has_ended(void *pid, G_GNUC_UNUSED void *generator, void *target)
{
    return !target_find_process(target, GPOINTER_TO_INT(pid));
}

void namer_forget(Namer *namer)
{
    g_hash_table_remove_all(namer->module_keys);
    g_hash_table_foreach_remove(namer->generators, has_ended, namer->target);
    memset(namer->known, 0, sizeof namer->known);
}

static DigestModule describe_module(const Module *module)
{
    return (DigestModule){.path = module_path(module), .build_id = module_build_id(module)};
}

static Key key_of_module(const Module *module)
{
    DigestModule row = describe_module(module);
    return digest_module_key(&row);
}

/* Code that no function bounds counts as one function of its module. */
static DigestFunction describe_function(const Namer *namer, const Module *module, const Function *function)
{
    Key key = (Key)g_hash_table_lookup(namer->module_keys, module);
    if (!key)
        g_hash_table_insert(namer->module_keys, (void *)module, (void *)(key = key_of_module(module)));
    return function ? (DigestFunction){.module = key, .entry_addr = function_entry(function)}
                    : (DigestFunction){.module = key, .name = stand_in_name(STAND_IN_UNKNOWN)};
}

static const KnownFrame *look_up(Namer *namer, const Frame *frame)
{
    uint64_t addr = frame->addr - frame->is_return;
    KnownFrame *known = &namer->known[pair_hash((const char *)frame->module + addr) % KNOWN_FRAMES];
    if (known->module == frame->module && known->addr == addr)
        return known;
    const Function *function = module_function_at(frame->module, addr);
    DigestFunction row = describe_function(namer, frame->module, function);
    *known = (KnownFrame){frame->module,
                          addr,
                          function,
                          digest_function_key(&row),
                          function && namer->keeps_offsets ? frame_offset(frame, function) : 0,
                          function ? function_is_system(function) : module_is_system(frame->module)};
    return known;
}

static const char *name_generated(const Namer *namer, pid_t pid, const Frame *frame)
{
    Generator *generator = g_hash_table_lookup(namer->generators, GINT_TO_POINTER(pid));
    if (!generator) {
        g_hash_table_foreach_remove(namer->generators, has_ended, namer->target);
        generator =
            g_memdup2(&(Generator){jit_map_new(pid, target_find_process(namer->target, pid)), 0}, sizeof *generator);
        g_hash_table_insert(namer->generators, GINT_TO_POINTER(pid), generator);
    }
    if (clock_now_ns() >= generator->stale_ns) {
        jit_map_refresh(generator->map);
        generator->stale_ns = clock_now_ns() + JIT_MAP_LIFE_NS;
    }
    const JitSymbol *symbol = jit_map_find(generator->map, frame->addr - frame->is_return);
    return symbol ? symbol->name : stand_in_name(STAND_IN_UNKNOWN);
}

static Key key_of_frame(Namer *namer, const Sample *sample, guint index)
{
    if (!sample->stack || index >= sample->stack->frames->len)
        return 0;
    const Frame *frame = &g_array_index(sample->stack->frames, Frame, index);
    return frame->module ? look_up(namer, frame)->key
                         : digest_function_key(&(DigestFunction){.name = name_generated(namer, sample->pid, frame)});
}

uint32_t namer_bucket(Namer *namer, const Sample *sample)
{
    return bucket_of_call(key_of_frame(namer, sample, 0), key_of_frame(namer, sample, 1));
}

Key stand_in_add(Digest *digest, StandIn which, Key caller)
{
    DigestFunction row = {.name = stand_in_name(which), .is_system = which != STAND_IN_UNKNOWN};
    return digest_add_frame(digest, (DigestFrame){.caller = caller, .function = digest_add_function(digest, row)});
}

static void add_function(const Namer *namer, Digest *digest, const KnownFrame *known)
{
    const Function *function = known->function;
    DigestFunction row = describe_function(namer, known->module, function);
    if (!digest_module(digest, row.module))
        digest_add_module(digest, describe_module(known->module));
    if (function && (function->has_symbol || function->is_plt))
        row.name = function_name(function);
    row.is_system = known->is_system;
    digest_add_function(digest, row);
}

static Key add_generated_frame(const Namer *namer, Digest *digest, Key caller, pid_t pid, const Frame *frame)
{
    const char *name = name_generated(namer, pid, frame);
    if (name == stand_in_name(STAND_IN_UNKNOWN))
        return stand_in_add(digest, STAND_IN_UNKNOWN, caller);
    DigestFunction row = {.module = digest_add_module(digest, (DigestModule){.path = GENERATED_MODULE}), .name = name};
    return digest_add_frame(digest, (DigestFrame){.caller = caller, .function = digest_add_function(digest, row)});
}

static Key add_frame(Namer *namer, Digest *digest, Key caller, const Frame *frame)
{
    const KnownFrame *known = look_up(namer, frame);
    if (!digest_function(digest, known->key))
        add_function(namer, digest, known);
    return digest_add_frame(digest, (DigestFrame){.caller = caller, .function = known->key, .offset = known->offset});
}

Key namer_add_stack(Namer *namer, Digest *digest, const Sample *sample)
{
    const Stack *stack = sample->stack;
    if (!stack)
        return stand_in_add(digest, STAND_IN_KERNEL, 0);
    Key key = stack->is_whole && stack->frames->len <= MOST_DEPTH ? 0 : stand_in_add(digest, STAND_IN_TRUNCATED, 0);
    for (guint i = MIN(stack->frames->len, MOST_DEPTH); i-- > 0;) {
        const Frame *frame = &g_array_index(stack->frames, Frame, i);
        key = frame->module ? add_frame(namer, digest, key, frame)
                            : add_generated_frame(namer, digest, key, sample->pid, frame);
    }
    return key;
}

const Function *function_of_key(const Target *target, const Digest *digest, Key key)
{
    const DigestFunction *function = digest_function(digest, key);
    EACH_POINTER (Module, module, module_cache_modules(target_modules(target)))
        if (function && function->entry_addr && module_is_held(module) && key_of_module(module) == function->module)
            return module_function_at(module, function->entry_addr);
    return NULL;
}

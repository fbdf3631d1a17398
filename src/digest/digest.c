#include "digest/digest.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "profile/count_rows.h"

/* Each table gives a row's index plus one. A sum is found by a key made of its first group of fields. */
struct DigestIndex {
    GStringChunk *strings;
    GHashTable *modules, *functions, *frames, *usages, *details, *calls;
};

/* Stores and devices agree on keys, so the two functions below never change. This is SplitMix64's finaliser. */
Key key_with_number(Key key, uint64_t number)
{
    key = (key ^ number) + 0x9e3779b97f4a7c15 + (key << 6);
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return (key ^ key >> 31) ?: 1;
}

static Key key_with_text(Key key, const char *text)
{
    for (; text && *text; text++)
        key = key_with_number(key, (uint8_t)*text);
    return key_with_number(key, 0);
}

Key digest_module_key(const DigestModule *module)
{
    return key_with_text(module->build_id != NULL, module->build_id ?: module->path);
}

Key digest_function_key(const DigestFunction *function)
{
    return function->entry_addr ? key_with_number(function->module, function->entry_addr)
                                : key_with_text(function->module, function->name);
}

static GHashTable *index_new(void)
{
    return g_hash_table_new(pair_hash, NULL);
}

#define ROWS(Type) g_array_new(FALSE, FALSE, sizeof(Type))

Digest *digest_new(void)
{
    Digest *digest = g_new(Digest, 1);
    *digest = (Digest){ROWS(DigestModule), ROWS(DigestFunction), ROWS(DigestFrame),           ROWS(DigestUsage),
                       ROWS(DigestDetail), ROWS(DigestCalls),    g_new(struct DigestIndex, 1)};
    *digest->index = (struct DigestIndex){g_string_chunk_new(0), index_new(), index_new(), index_new(),
                                          index_new(),           index_new(), index_new()};
    return digest;
}

void digest_free(Digest *digest)
{
    struct DigestIndex *index = digest->index;
    GArray *arrays[] = {digest->modules, digest->functions, digest->frames,
                        digest->usages,  digest->details,   digest->calls};
    GHashTable *tables[] = {index->modules, index->functions, index->frames,
                            index->usages,  index->details,   index->calls};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        g_array_unref(arrays[i]);
        g_hash_table_unref(tables[i]);
    }
    g_string_chunk_free(index->strings);
    g_free(index);
    g_free(digest);
}

static void *find_row(GHashTable *index, GArray *rows, Key key)
{
    size_t number = GPOINTER_TO_UINT(g_hash_table_lookup(index, (void *)key));
    return number ? rows->data + (number - 1) * g_array_get_element_size(rows) : NULL;
}

static void *find_or_add_row(GHashTable *index, GArray *rows, Key key, const void *blank)
{
    void *row = find_row(index, rows, key);
    if (row)
        return row;
    g_hash_table_insert(index, (void *)key, GUINT_TO_POINTER(rows->len + 1));
    g_array_append_vals(rows, blank, 1);
    return rows->data + (size_t)(rows->len - 1) * g_array_get_element_size(rows);
}

static void fill_in(const Digest *digest, const char **field, const char *text)
{
    if (!*field && text)
        *field = g_string_chunk_insert(digest->index->strings, text);
}

Key digest_add_module(Digest *digest, DigestModule module)
{
    Key key = digest_module_key(&module);
    DigestModule *row = find_or_add_row(digest->index->modules, digest->modules, key, &(DigestModule){.key = key});
    fill_in(digest, &row->path, module.path);
    fill_in(digest, &row->build_id, module.build_id);
    return key;
}

Key digest_add_function(Digest *digest, DigestFunction function)
{
    function.key = digest_function_key(&function);
    const char *name = g_steal_pointer(&function.name);
    DigestFunction *row = find_or_add_row(digest->index->functions, digest->functions, function.key, &function);
    fill_in(digest, &row->name, name);
    return function.key;
}

Key digest_add_frame(Digest *digest, DigestFrame frame)
{
    frame.key = key_with_number(key_with_number(frame.caller, frame.function), (uint32_t)frame.offset);
    find_or_add_row(digest->index->frames, digest->frames, frame.key, &frame);
    return frame.key;
}

void digest_add_usage(Digest *digest, const DigestUsage *usage)
{
    DigestUsage *row = find_or_add_row(digest->index->usages, digest->usages, usage->phase,
                                       &(DigestUsage){usage->phase, .family = usage->family});
    row->intervals += usage->intervals;
    row->intervals_profiled += usage->intervals_profiled;
    row->cpu_ns += usage->cpu_ns;
    signature_add(&row->signature, &usage->signature);
}

void digest_add_detail(Digest *digest, const DigestDetail *detail)
{
    Key key = key_with_number(key_with_number(detail->phase, detail->stack), detail->bucket);
    DigestDetail *row = find_or_add_row(digest->index->details, digest->details, key,
                                        &(DigestDetail){detail->phase, detail->stack, .bucket = detail->bucket});
    row->samples += detail->samples;
    row->weight_ns += detail->weight_ns;
}

void digest_add_calls(Digest *digest, const DigestCalls *calls)
{
    DigestCalls *row =
        find_or_add_row(digest->index->calls, digest->calls, key_with_number(calls->phase, calls->function),
                        &(DigestCalls){calls->phase, .function = calls->function});
    row->calls += calls->calls;
    row->cpu_ns += calls->cpu_ns;
}

const DigestModule *digest_module(const Digest *digest, Key key)
{
    return find_row(digest->index->modules, digest->modules, key);
}

const DigestFunction *digest_function(const Digest *digest, Key key)
{
    return find_row(digest->index->functions, digest->functions, key);
}

const DigestFrame *digest_frame(const Digest *digest, Key key)
{
    return find_row(digest->index->frames, digest->frames, key);
}

const DigestUsage *digest_usage(const Digest *digest, Key phase)
{
    return find_row(digest->index->usages, digest->usages, phase);
}

void digest_copy_function(Digest *digest, const Digest *from, Key function)
{
    const DigestFunction *row = digest_function(from, function);
    const DigestModule *module = row ? digest_module(from, row->module) : NULL;
    if (module && !digest_module(digest, module->key))
        digest_add_module(digest, *module);
    if (row)
        digest_add_function(digest, *row);
}

void digest_copy_stack(Digest *digest, const Digest *from, Key stack)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (const DigestFrame *frame; !digest_frame(digest, stack) && (frame = digest_frame(from, stack));
         stack = frame->caller)
        g_ptr_array_add(missing, (void *)frame);
    for (guint i = missing->len; i-- > 0;) {
        const DigestFrame *frame = g_ptr_array_index(missing, i);
        digest_copy_function(digest, from, frame->function);
        digest_add_frame(digest, *frame);
    }
}

void digest_copy_detail(Digest *digest, const Digest *from, DigestDetail detail, size_t most_frames)
{
    const DigestFrame *frame = digest_frame(from, detail.stack);
    if (frame && digest->frames->len >= most_frames && !digest_frame(digest, detail.stack)) {
        Key folded = digest_add_function(digest, (DigestFunction){.name = FOLDED_ROOT_NAME, .is_system = true});
        Key root = digest_add_frame(digest, (DigestFrame){.function = folded});
        digest_copy_function(digest, from, frame->function);
        detail.stack = digest_add_frame(digest, (DigestFrame){.caller = root, .function = frame->function});
    }
    digest_copy_stack(digest, from, detail.stack);
    digest_add_detail(digest, &detail);
}

void digest_merge(Digest *digest, const Digest *part)
{
    digest_merge_within(digest, part, SIZE_MAX);
}

void digest_merge_within(Digest *digest, const Digest *part, size_t most_frames)
{
    EACH_ITEM (DigestUsage, usage, part->usages)
        digest_add_usage(digest, usage);
    EACH_ITEM (DigestDetail, detail, part->details)
        digest_copy_detail(digest, part, *detail, most_frames);
    EACH_ITEM (DigestCalls, calls, part->calls) {
        digest_copy_function(digest, part, calls->function);
        digest_add_calls(digest, calls);
    }
}

#include "support/batches.h"

#include "base/scoped.h"

#include <inttypes.h>

enum {
    FUNCTIONS = 60,
    SAMPLE_NS = 1000000
};

const Source test_source = {"orders & co", "1.2", (char *[]){"region=eu", "zone=\"b\"", NULL}};

static Key numbered_function(Digest *digest, int number)
{
    if (number == 0)
        return digest_add_function(digest, (DigestFunction){.name = "[kernel]", .is_system = true});
    DigestModule module = number % 3 ? (DigestModule){0, "/usr/bin/orders", "00ff1234abcdef00ff1234abcdef00ff1234abcd"}
                                     : (DigestModule){0, "/tmp/plügin.so", NULL};
    g_autofree char *name = number % 7 ? g_strdup_printf("function_%d", number) : NULL;
    uint64_t entry_addr = number % 10 == 1 && name ? 0 : 0x1000 + 0x130 * (uint64_t)number;
    return digest_add_function(
        digest, (DigestFunction){0, digest_add_module(digest, module), entry_addr, name, number % 3 == 0});
}

static void add_stack(Digest *digest, GRand *random, Key phase)
{
    Key stack = 0;
    int number = 0;
    for (int depth = g_rand_int_range(random, 1, 12); depth > 0; depth--) {
        number = (number * 7 + g_rand_int_range(random, 0, 3)) % FUNCTIONS;
        stack = digest_add_frame(digest, (DigestFrame){0, stack, numbered_function(digest, number), 0});
    }
    int samples = g_rand_int_range(random, 1, 5);
    uint32_t bucket = (number + (g_rand_int_range(random, 0, 9) == 0)) % SIGNATURE_BUCKETS;
    digest_add_detail(digest, &(DigestDetail){phase, stack, bucket, samples, (int64_t)samples * SAMPLE_NS});
}

Digest *random_digest(unsigned seed, unsigned stacks, int64_t cpu_ns)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Digest *digest = digest_new();
    for (Key i = 0; i < 3; i++) {
        DigestUsage usage = {TEST_PHASE * (i + 1), TEST_PHASE * (i % 2 + 1), 200,
                             stacks > 0,           i ? 20000000000 : cpu_ns, {{0}}};
        for (int hit = 0; hit < 400; hit++)
            usage.signature.hits[g_rand_int_range(random, 0, 21) * 3 + i + 1]++;
        digest_add_usage(digest, &usage);
    }
    for (unsigned i = 0; i < stacks; i++)
        add_stack(digest, random, TEST_PHASE * (i % 2 + 1));
    if (stacks)
        digest_add_calls(digest, &(DigestCalls){TEST_PHASE, numbered_function(digest, 5), 123456, 7000000});
    return digest;
}

static void describe_function(GString *line, const Digest *names, Key key)
{
    const DigestFunction *function = digest_function(names, key);
    const DigestModule *module = digest_module(names, function->module) ?: &(DigestModule){.path = "-"};
    g_string_append_printf(line, " %s(%s %s %" PRIx64 " %d)", function->name ?: "-", module->path,
                           module->build_id ?: "-", function->entry_addr, function->is_system);
}

static G_GNUC_PRINTF(2, 3) GString *add_line(GPtrArray *lines, const char *format, ...)
{
    GString *line = g_string_new(NULL);
    va_list args;
    va_start(args, format);
    g_string_vprintf(line, format, args);
    va_end(args);
    g_ptr_array_add(lines, line);
    return line;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp((*(GString *const *)a)->str, (*(GString *const *)b)->str);
}

char *describe_digest(const Digest *digest, const Digest *names)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    EACH_ITEM (DigestUsage, usage, digest->usages) {
        GString *line = add_line(lines, "usage %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 " %" PRId64, usage->phase,
                                 usage->family, usage->intervals, usage->intervals_profiled, usage->cpu_ns);
        for (int bucket = 0; bucket < SIGNATURE_BUCKETS; bucket++)
            g_string_append_printf(line, " %" PRIu64, usage->signature.hits[bucket]);
    }
    EACH_ITEM (DigestDetail, detail, digest->details) {
        GString *line = add_line(lines, "detail %" PRIx64 " %u %" PRIu64 " %" PRId64, detail->phase, detail->bucket,
                                 detail->samples, detail->weight_ns);
        for (Key key = detail->stack; key; key = digest_frame(names, key)->caller) {
            describe_function(line, names, digest_frame(names, key)->function);
            g_string_append_printf(line, "+%d", digest_frame(names, key)->offset);
        }
    }
    EACH_ITEM (DigestCalls, calls, digest->calls)
        describe_function(
            add_line(lines, "calls %" PRIx64 " %" PRIu64 " %" PRId64, calls->phase, calls->calls, calls->cpu_ns), names,
            calls->function);
    g_ptr_array_sort(lines, compare_lines);
    GString *text = g_string_new(NULL);
    EACH_POINTER (GString, line, lines) {
        g_string_append_printf(text, "%s\n", line->str);
        g_string_free(line, TRUE);
    }
    return g_string_free(text, FALSE);
}

void keep_rows(Digest *store, const Digest *part)
{
    EACH_ITEM (DigestModule, module, part->modules)
        digest_add_module(store, *module);
    EACH_ITEM (DigestFunction, function, part->functions)
        digest_add_function(store, *function);
    EACH_ITEM (DigestFrame, frame, part->frames)
        digest_add_frame(store, *frame);
}

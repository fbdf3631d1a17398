/* The format of pprof: https://github.com/google/pprof/blob/main/proto/profile.proto, compressed by gzip.
 *
 * Each sample lists its whole stack. So a tree of modest size keeps its lines and call sites, and a larger one only its
 * paths of functions. A location is a function's line, and has no address. */
#include "base/gzip.h"
#include "base/keys.h"
#include "report/export/formats.h"
#include "report/export/protobuf.h"
#include "report/line_map.h"
#include "report/timeline.h"

#include <string.h>

enum {
    MOST_FRAMES_BY_LINE = 10 * 1000 * 1000,
    MOST_FRAMES = 100 * 1000 * 1000,
    GZIP_LEVEL = 1,
};

/* The numbers of the fields. */
// clang-format off
enum {
    SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, DURATION = 10, COMMENT = 13, DEFAULT_SAMPLE_TYPE,
    TYPE_NAME = 1, TYPE_UNIT,
    SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
    LABEL_KEY = 1, LABEL_TEXT,
    ID = 1,
    MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES,
    LOCATION_MAPPING = 2, LOCATION_LINE = 4,
    LINE_FUNCTION = 1, LINE_NUMBER,
    FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_FIRST_LINE,
};
// clang-format on

/* A node's way up: its parent, and the location of the call in that. */
typedef struct {
    StackId parent;
    uint32_t location;
} Link;

/* Strings, mappings, functions and locations are each written when first used, and numbered by their tables. */
typedef struct {
    const Export *export;
    const LineMap *lines;
    const json_t *thread_labels;
    GByteArray *out, *message, *part;
    GHashTable *strings, *mappings, *functions, *locations, *threads;
    Link *links;
    uint64_t *depths;
    uint64_t frames;
} Encoder;

static uint32_t string_index(const Encoder *encoder, const char *foreign)
{
    guint known = g_hash_table_size(encoder->strings);
    uint32_t number = text_number(encoder->strings, foreign);
    if (number > known) {
        g_autofree char *text = text_printable(foreign);
        protobuf_put_bytes(encoder->out, STRING, text, strlen(text));
    }
    return number - 1;
}

/* Saying that it has its names keeps pprof from looking for the binary. */
static uint32_t mapping_id(const Encoder *encoder, const FunctionFacts *function)
{
    guint known = g_hash_table_size(encoder->mappings);
    uint32_t id = key_number(encoder->mappings, GUINT_TO_POINTER(function->module_id));
    if (id > known) {
        protobuf_put_number(encoder->message, ID, id);
        protobuf_put_number(encoder->message, MAPPING_FILE, string_index(encoder, function->module_path));
        protobuf_put_number(encoder->message, MAPPING_BUILD_ID, string_index(encoder, function->build_id));
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
            protobuf_put_number(encoder->message, field, true);
        protobuf_move_in(encoder->out, MAPPING, encoder->message);
    }
    return id;
}

/* A line has no file of its own there, so a function comes again for each file that is inlined in it. */
static uint32_t function_id(const Encoder *encoder, FunctionId function, const char *file)
{
    const FunctionFacts *facts = function_table_at(encoder->export->functions, function);
    uint32_t file_index = string_index(encoder, file);
    guint known = g_hash_table_size(encoder->functions);
    uint32_t id = key_number(encoder->functions, pair_key(function, file_index));
    if (id > known) {
        protobuf_put_number(encoder->message, ID, id);
        protobuf_put_number(encoder->message, FUNCTION_NAME, string_index(encoder, facts->name));
        protobuf_put_number(encoder->message, FUNCTION_FILE, file_index);
        protobuf_put_number(encoder->message, FUNCTION_FIRST_LINE, g_str_equal(file, facts->file) ? facts->line : 0);
        protobuf_move_in(encoder->out, FUNCTION, encoder->message);
    }
    return id;
}

static uint32_t location_id(const Encoder *encoder, FunctionId function, LineId line)
{
    guint known = g_hash_table_size(encoder->locations);
    uint32_t id = key_number(encoder->locations, pair_key(function, line));
    if (id > known) {
        const FunctionFacts *facts = function_table_at(encoder->export->functions, function);
        const LineRow *row = line_map_row(encoder->lines, line);
        uint32_t mapping = mapping_id(encoder, facts);
        protobuf_put_number(encoder->part, LINE_FUNCTION,
                            function_id(encoder, function, row ? row->file : facts->file));
        protobuf_put_number(encoder->part, LINE_NUMBER, row ? MAX(row->line, 0) : 0);
        protobuf_put_number(encoder->message, ID, id);
        protobuf_put_number(encoder->message, LOCATION_MAPPING, mapping);
        protobuf_move_in(encoder->message, LOCATION_LINE, encoder->part);
        protobuf_move_in(encoder->out, LOCATION, encoder->message);
    }
    return id;
}

static void put_sample_type(const Encoder *encoder, const char *name, const char *unit)
{
    protobuf_put_number(encoder->message, TYPE_NAME, string_index(encoder, name));
    protobuf_put_number(encoder->message, TYPE_UNIT, string_index(encoder, unit));
    protobuf_move_in(encoder->out, SAMPLE_TYPE, encoder->message);
}

static void put_header(const Encoder *encoder)
{
    const Export *export = encoder->export;
    bool is_counted = profile_is_counted(export->profile);
    const char *work = is_counted ? export_count_unit(export) : "cpu";
    string_index(encoder, "");
    put_sample_type(encoder, work, is_counted ? "count" : "nanoseconds");
    if (!is_counted) {
        put_sample_type(encoder, "wait", "nanoseconds");
        put_sample_type(encoder, "samples", "count");
    }
    protobuf_put_number(encoder->out, DEFAULT_SAMPLE_TYPE, string_index(encoder, work));
    protobuf_put_number(encoder->out, DURATION, field_count(document_run(export->overview), "wall_ns"));
    protobuf_put_number(encoder->out, COMMENT, string_index(encoder, export_run_text(export, "command")));
}

static void put_links(Encoder *encoder, bool by_line)
{
    const Stacks *stacks = encoder->export->stacks;
    encoder->links = g_new0(Link, stacks->nodes->len);
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        const ContextKey *key = &stacks_at(stacks, id)->key;
        Place site = {stacks_at(stacks, key->parent)->key.function, key->site};
        if (key->parent)
            encoder->links[id] = (Link){
                key->parent, location_id(encoder, site.function, by_line ? line_map_at(encoder->lines, site) : 0)};
    }
}

/* Readers take the first mapping for the program's. */
static void put_program_mapping(const Encoder *encoder)
{
    const FunctionTable *functions = encoder->export->functions;
    for (FunctionId id = 1; id <= function_table_last(functions) && g_hash_table_size(encoder->mappings) == 0; id++)
        if (g_str_equal(function_table_at(functions, id)->module, export_run_text(encoder->export, "program")))
            mapping_id(encoder, function_table_at(functions, id));
}

static uint32_t thread_label_index(const Encoder *encoder, int32_t thread)
{
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->threads, GINT_TO_POINTER(thread)));
    if (!index) {
        g_autofree char *label = thread_label(encoder->thread_labels, thread);
        index = string_index(encoder, label);
        g_hash_table_insert(encoder->threads, GINT_TO_POINTER(thread), GUINT_TO_POINTER(index));
    }
    return index;
}

static void put_leaf(const Leaf *leaf, void *data)
{
    const Encoder *encoder = data;
    const ContextKey *key = &stacks_at(encoder->export->stacks, leaf->stack)->key;
    uint32_t location = location_id(encoder, key->function, leaf->line);
    uint8_t *at = packing_start(encoder->part, encoder->depths[leaf->stack]);
    pack_unsigned(&at, location);
    for (Link link = encoder->links[leaf->stack]; link.parent; link = encoder->links[link.parent])
        pack_unsigned(&at, link.location);
    packing_end(encoder->part, at);
    protobuf_move_in(encoder->message, SAMPLE_LOCATIONS, encoder->part);

    pack_append(encoder->part, leaf->weight.work);
    if (!profile_is_counted(encoder->export->profile)) {
        pack_append(encoder->part, leaf->weight.wait_ns);
        pack_append(encoder->part, leaf->samples);
    }
    protobuf_move_in(encoder->message, SAMPLE_VALUES, encoder->part);

    if (key->thread) {
        protobuf_put_number(encoder->part, LABEL_KEY, string_index(encoder, "thread"));
        protobuf_put_number(encoder->part, LABEL_TEXT, thread_label_index(encoder, key->thread));
        protobuf_move_in(encoder->message, SAMPLE_LABEL, encoder->part);
    }
    protobuf_move_in(encoder->out, SAMPLE, encoder->message);
}

static void count_frames(const Leaf *leaf, void *data)
{
    Encoder *encoder = data;
    encoder->frames += encoder->depths[leaf->stack];
}

/* The first count is a quick bound on the second. */
static bool lines_fit(Encoder *encoder)
{
    const Stacks *stacks = encoder->export->stacks;
    for (StackId id = 1; id <= stacks_last(stacks); id++)
        encoder->frames += weight_sum(stacks_at(stacks, id)->self) ? encoder->depths[id] : 0;
    if (encoder->frames > MOST_FRAMES_BY_LINE)
        return false;
    encoder->frames = 0;
    line_map_visit_leaves(encoder->lines, stacks, count_frames, encoder);
    return encoder->frames <= MOST_FRAMES_BY_LINE;
}

static void put_paths(Encoder *encoder, Export *export)
{
    Stacks *stacks = export->stacks;
    g_free(stacks_merge(stacks, true));
    g_autofree uint64_t *costs = stacks_depths(stacks, NULL);
    export->folding = stacks_fold(stacks, costs, MOST_FRAMES, NULL, 0);
    g_free(encoder->depths);
    encoder->depths = stacks_depths(stacks, NULL);
    put_links(encoder, false);
    for (StackId id = 1; id <= stacks_last(stacks); id++)
        if (weight_sum(stacks_at(stacks, id)->self))
            put_leaf(&(Leaf){id, 0, stacks_at(stacks, id)->hits, stacks_at(stacks, id)->self}, encoder);
}

static void encoder_clear(Encoder *encoder)
{
    GHashTable *tables[] = {encoder->strings, encoder->mappings, encoder->functions, encoder->locations,
                            encoder->threads};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_byte_array_unref(encoder->out);
    g_byte_array_unref(encoder->message);
    g_byte_array_unref(encoder->part);
    g_free(encoder->links);
    g_free(encoder->depths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Encoder, encoder_clear)

GBytes *pprof_write(Export *export)
{
    g_auto(LineMap) lines = line_map_read(export->profile);
    g_autoptr(json_t) thread_labels = thread_labels_read(export->profile);
    g_auto(Encoder) encoder = {
        .export = export,
        .lines = &lines,
        .thread_labels = thread_labels,
        .out = g_byte_array_new(),
        .message = g_byte_array_new(),
        .part = g_byte_array_new(),
        .strings = text_numbers_new(),
        .mappings = g_hash_table_new(NULL, NULL),
        .functions = g_hash_table_new(pair_hash, NULL),
        .locations = g_hash_table_new(pair_hash, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .depths = stacks_depths(export->stacks, NULL),
    };
    put_header(&encoder);
    put_program_mapping(&encoder);
    if (lines_fit(&encoder)) {
        put_links(&encoder, true);
        line_map_visit_leaves(&lines, export->stacks, put_leaf, &encoder);
    } else {
        put_paths(&encoder, export);
    }
    return gzip_compress(encoder.out->data, encoder.out->len, GZIP_LEVEL);
}

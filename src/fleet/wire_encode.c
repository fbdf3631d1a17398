#include "base/keys.h"
#include "base/scoped.h"
#include "fleet/random_id.h"
#include "fleet/wire_format.h"
#include "profile/packing.h"

struct Stream {
    uint64_t id;
    uint64_t checksum;
    GHashTable *numbers[KINDS]; /* by key */
};

typedef struct {
    const Digest *digest;
    Stream *stream;
    GByteArray *columns[COLUMNS];
    uint32_t old_frames;
    GHashTable *last_buckets;
    bool lacks_row;
} Encoder;

Stream *stream_new(void)
{
    Stream *stream = g_new0(Stream, 1);
    stream->id = random_id();
    for (Kind kind = 0; kind < KINDS; kind++)
        stream->numbers[kind] = g_hash_table_new(pair_hash, NULL);
    return stream;
}

size_t stream_entries(const Stream *stream)
{
    size_t entries = 0;
    for (Kind kind = 0; kind < KINDS; kind++)
        entries += g_hash_table_size(stream->numbers[kind]);
    return entries;
}

void stream_free(Stream *stream)
{
    for (Kind kind = 0; kind < KINDS; kind++)
        g_hash_table_unref(stream->numbers[kind]);
    g_free(stream);
}

static uint32_t stream_number(const Stream *stream, Kind kind, Key key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(stream->numbers[kind], (void *)key));
}

static uint32_t stream_add(Stream *stream, Kind kind, Key key)
{
    stream->checksum = checksum_with(stream->checksum, key);
    return key_number(stream->numbers[kind], (void *)key);
}

static uint32_t number_of(Encoder *encoder, Kind kind, Key key)
{
    uint32_t number = stream_number(encoder->stream, kind, key);
    encoder->lacks_row |= !number;
    return number;
}

static void put(Encoder *encoder, Column column, uint64_t number)
{
    pack_append(encoder->columns[column], number);
}

/* Pointers to those rows, each of which starts with its key, that the stream hasn't brought. */
static GPtrArray *new_rows(const Encoder *encoder, Kind kind, GArray *rows)
{
    GPtrArray *fresh = g_ptr_array_new();
    for (size_t i = 0; i < rows->len; i++) {
        Key *row = (void *)(rows->data + i * g_array_get_element_size(rows));
        if (!stream_number(encoder->stream, kind, *row))
            g_ptr_array_add(fresh, row);
    }
    return fresh;
}

static void put_build_id(GByteArray *column, const char *hex)
{
    size_t size = hex ? strlen(hex) / 2 : 0;
    pack_append(column, size);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = g_ascii_xdigit_value(hex[2 * i]) * 16 + g_ascii_xdigit_value(hex[2 * i + 1]);
        g_byte_array_append(column, &byte, 1);
    }
}

static void put_modules(Encoder *encoder)
{
    g_autoptr(GPtrArray) modules = new_rows(encoder, KIND_MODULE, encoder->digest->modules);
    put(encoder, COLUMN_HEAD, modules->len);
    EACH_POINTER (DigestModule, module, modules) {
        wire_put_text(encoder->columns[COLUMN_MODULES], module->path);
        put_build_id(encoder->columns[COLUMN_MODULES], module->build_id);
        stream_add(encoder->stream, KIND_MODULE, module->key);
    }
}

static int compare_functions(const void *a, const void *b)
{
    const DigestFunction *left = *(DigestFunction *const *)a;
    const DigestFunction *right = *(DigestFunction *const *)b;
    return COMPARE(left->module, right->module) ?: COMPARE(left->entry_addr, right->entry_addr);
}

static void put_functions(Encoder *encoder)
{
    g_autoptr(GPtrArray) functions = new_rows(encoder, KIND_FUNCTION, encoder->digest->functions);
    g_ptr_array_sort(functions, compare_functions);
    put(encoder, COLUMN_HEAD, functions->len);
    DigestFunction last = {0};
    EACH_POINTER (DigestFunction, function, functions) {
        uint64_t module = function->module ? number_of(encoder, KIND_MODULE, function->module) : 0;
        put(encoder, COLUMN_FUNCTION_MODULES, module << 1 | function->is_system);
        put(encoder, COLUMN_FUNCTION_ADDRESSES,
            function->entry_addr - (function->module == last.module ? last.entry_addr : 0));
        wire_put_text(encoder->columns[COLUMN_FUNCTION_NAMES], function->name);
        stream_add(encoder->stream, KIND_FUNCTION, function->key);
        last = *function;
    }
}

/* The index plus one of the frame's caller, if that is new too; otherwise 0. */
static size_t new_caller(const Encoder *encoder, const DigestFrame *frame)
{
    const DigestFrame *caller = digest_frame(encoder->digest, frame->caller);
    if (!caller || caller >= frame || stream_number(encoder->stream, KIND_FRAME, caller->key))
        return 0;
    return caller - (const DigestFrame *)(void *)encoder->digest->frames->data + 1;
}

/* Depth first, so that most frames come straight after their callers, and the rest soon after. */
static GPtrArray *new_frames_in_order(const Encoder *encoder)
{
    const DigestFrame *first = (void *)encoder->digest->frames->data;
    g_autoptr(GPtrArray) frames = new_rows(encoder, KIND_FRAME, encoder->digest->frames);
    g_autofree uint32_t *descendants = g_new0(uint32_t, encoder->digest->frames->len + 1);
    g_autofree uint32_t *next_place = g_new0(uint32_t, encoder->digest->frames->len + 1);
    for (guint i = frames->len; i-- > 0;) {
        const DigestFrame *frame = frames->pdata[i];
        descendants[new_caller(encoder, frame)] += descendants[frame - first + 1] + 1;
    }
    GPtrArray *ordered = g_ptr_array_new();
    g_ptr_array_set_size(ordered, (int)frames->len);
    EACH_POINTER (DigestFrame, frame, frames) {
        uint32_t *place = &next_place[new_caller(encoder, frame)];
        ordered->pdata[*place] = frame;
        next_place[frame - first + 1] = *place + 1;
        *place += descendants[frame - first + 1] + 1;
    }
    return ordered;
}

static void put_frames(Encoder *encoder)
{
    g_autoptr(GPtrArray) frames = new_frames_in_order(encoder);
    put(encoder, COLUMN_HEAD, frames->len);
    bool has_offsets = false;
    EACH_POINTER (DigestFrame, frame, frames) {
        uint32_t caller = frame->caller ? number_of(encoder, KIND_FRAME, frame->caller) : 0;
        uint32_t number = stream_add(encoder->stream, KIND_FRAME, frame->key);
        put(encoder, COLUMN_FRAME_CALLERS, caller ? number - caller : 0);
        put(encoder, COLUMN_FRAME_FUNCTIONS, number_of(encoder, KIND_FUNCTION, frame->function));
        put(encoder, COLUMN_FRAME_OFFSETS, (uint32_t)frame->offset);
        has_offsets |= frame->offset != 0;
    }
    if (!has_offsets)
        g_byte_array_set_size(encoder->columns[COLUMN_FRAME_OFFSETS], 0);
}

typedef struct {
    uint32_t stack_number;
    const DigestDetail *row;
} NumberedDetail;

/* All that a batch says of one phase. */
typedef struct {
    Key key;
    const DigestUsage *usage;
    GArray *details;  /* NumberedDetail */
    GPtrArray *calls; /* DigestCalls */
} Section;

static void section_clear(void *data)
{
    Section *section = data;
    g_array_unref(section->details);
    g_ptr_array_unref(section->calls);
}

static Section *section_of(GArray *sections, GHashTable *numbers, Key phase)
{
    uint32_t number = key_number(numbers, (void *)phase);
    if (number > sections->len) {
        Section section = {phase, NULL, g_array_new(FALSE, FALSE, sizeof(NumberedDetail)), g_ptr_array_new()};
        g_array_append_val(sections, section);
    }
    return &g_array_index(sections, Section, number - 1);
}

static GArray *sections_by_phase(Encoder *encoder)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(Section));
    g_array_set_clear_func(sections, section_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new(pair_hash, NULL);
    EACH_ITEM (DigestUsage, usage, encoder->digest->usages)
        section_of(sections, numbers, usage->phase)->usage = usage;
    EACH_ITEM (DigestDetail, detail, encoder->digest->details) {
        NumberedDetail numbered = {number_of(encoder, KIND_FRAME, detail->stack), detail};
        g_array_append_val(section_of(sections, numbers, detail->phase)->details, numbered);
    }
    EACH_ITEM (DigestCalls, calls, encoder->digest->calls)
        g_ptr_array_add(section_of(sections, numbers, calls->phase)->calls, calls);
    return sections;
}

static void put_usage(Encoder *encoder, const DigestUsage *usage)
{
    if (usage->family != usage->phase)
        wire_put_key(encoder->columns[COLUMN_HEAD], usage->family);
    put(encoder, COLUMN_HEAD, usage->intervals);
    put(encoder, COLUMN_HEAD, usage->intervals_profiled);
    put(encoder, COLUMN_HEAD, usage->cpu_ns);
    wire_put_signature(encoder->columns[COLUMN_HEAD], &usage->signature);
}

static void put_bucket(Encoder *encoder, const NumberedDetail *detail)
{
    const DigestFrame *frame = digest_frame(encoder->digest, detail->row->stack);
    uint8_t none = 0;
    uint8_t *last = frame && detail->stack_number > encoder->old_frames
                        ? wire_last_bucket(encoder->last_buckets, frame->function)
                        : &none;
    put(encoder, COLUMN_DETAIL_BUCKETS, detail->row->bucket ^ *last);
    *last = detail->row->bucket;
}

static int compare_details(const void *a, const void *b)
{
    return COMPARE(((const NumberedDetail *)a)->stack_number, ((const NumberedDetail *)b)->stack_number);
}

static void put_details(Encoder *encoder, GArray *details)
{
    g_array_sort(details, compare_details);
    uint64_t weight_ns = 0;
    uint32_t last_stack = 0;
    EACH_ITEM (NumberedDetail, detail, details) {
        put(encoder, COLUMN_DETAIL_STACKS, detail->stack_number - last_stack);
        put_bucket(encoder, detail);
        put(encoder, COLUMN_DETAIL_SAMPLES, detail->row->samples);
        weight_ns += detail->row->weight_ns;
        last_stack = detail->stack_number;
    }
    put(encoder, COLUMN_HEAD, details->len);
    put(encoder, COLUMN_HEAD, weight_ns);
}

static void put_calls(Encoder *encoder, const GPtrArray *rows)
{
    put(encoder, COLUMN_HEAD, rows->len);
    EACH_POINTER (DigestCalls, calls, rows) {
        put(encoder, COLUMN_CALLS, number_of(encoder, KIND_FUNCTION, calls->function));
        put(encoder, COLUMN_CALLS, calls->calls);
        put(encoder, COLUMN_CALLS, calls->cpu_ns);
    }
}

static void put_section(Encoder *encoder, const Section *section)
{
    const DigestUsage *usage = section->usage;
    wire_put_key(encoder->columns[COLUMN_HEAD], section->key);
    put(encoder, COLUMN_HEAD,
        (usage ? HAS_USAGE : 0) | (usage && usage->family != usage->phase ? HAS_FAMILY : 0) |
            (section->details->len ? HAS_DETAILS : 0) | (section->calls->len ? HAS_CALLS : 0));
    if (usage)
        put_usage(encoder, usage);
    if (section->details->len)
        put_details(encoder, section->details);
    if (section->calls->len)
        put_calls(encoder, section->calls);
}

static void put_digest(Encoder *encoder)
{
    encoder->old_frames = g_hash_table_size(encoder->stream->numbers[KIND_FRAME]);
    put_modules(encoder);
    put_functions(encoder);
    put_frames(encoder);
    g_autoptr(GArray) sections = sections_by_phase(encoder);
    put(encoder, COLUMN_HEAD, sections->len);
    EACH_ITEM (Section, section, sections)
        put_section(encoder, section);
}

static void put_identity(GByteArray *head, const Batch *batch)
{
    wire_put_key(head, batch->device);
    pack_append(head, batch->sequence);
    pack_append(head, batch->start_unix_ns);
    pack_append(head, batch->duration_ns);
    pack_append(head, batch->dropped);
    wire_put_text(head, batch->source.service);
    wire_put_text(head, batch->source.version);
    pack_append(head, g_strv_length(batch->source.labels));
    for (char **label = batch->source.labels; *label; label++)
        wire_put_text(head, *label);
}

static void put_stream(GByteArray *preface, const Stream *stream)
{
    pack_append(preface, stream ? stream_entries(stream) + 1 : 0);
    if (stream)
        wire_put_key(preface, stream->id);
    if (stream && stream_entries(stream))
        wire_put_key(preface, stream->checksum);
}

/* The preface ends with the columns' sizes, but for those of empty ones at the end. */
static GBytes *seal_columns(GByteArray *preface, GByteArray *const *columns, bool is_in_haste)
{
    size_t count = COLUMNS;
    while (!columns[count - 1]->len)
        count--;
    GByteArray *parts[1 + COLUMNS] = {preface};
    pack_append(preface, count);
    for (size_t i = 0; i < count; i++) {
        pack_append(preface, columns[i]->len);
        parts[1 + i] = columns[i];
    }
    return wire_seal(parts, 1 + count, is_in_haste);
}

GBytes *wire_encode(const Batch *batch, Stream *stream, GError **error)
{
    const Digest *digest = batch->digest;
    if (!digest->modules->len && !digest->functions->len && !digest->details->len && !digest->calls->len)
        stream = NULL;
    g_autoptr(Stream) scratch = stream_new();
    g_autoptr(GHashTable) last_buckets = wire_last_buckets_new();
    g_autoptr(GByteArray) preface = g_byte_array_new();
    Encoder encoder = {digest, stream ?: scratch, .last_buckets = last_buckets};
    for (Column column = 0; column < COLUMNS; column++)
        encoder.columns[column] = g_byte_array_new();
    put_stream(preface, stream);
    put_identity(encoder.columns[COLUMN_HEAD], batch);
    put_digest(&encoder);
    GBytes *body = encoder.lacks_row ? NULL : seal_columns(preface, encoder.columns, !stream);
    for (Column column = 0; column < COLUMNS; column++)
        g_byte_array_unref(encoder.columns[column]);
    if (!body)
        wire_refuse(error, WIRE_MALFORMED, "the batch refers to a module, function or frame that it lacks");
    return body;
}

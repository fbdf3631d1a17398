/* A reader that meets a value out of range fails, as it does at its end. So each row is read whole, and checked once.
 */
#include "base/scoped.h"
#include "fleet/wire_format.h"

#include <inttypes.h>

typedef struct {
    Reader columns[COLUMNS];
    Digest *digest;
    GArray *entries[KINDS]; /* DictionaryEntry, by number less one */
    guint old_frames;
    GByteArray *addition;
    GHashTable *last_buckets;
    struct {
        uint64_t intervals, intervals_profiled, cpu_ns, hits, samples, weight_ns, calls, calls_cpu_ns;
    } sums;
    uint64_t detail_rows, calls_rows;
    GError *error;
} Decoder;

typedef struct {
    uint64_t stream, entries, checksum;
} Preface;

static Preface read_preface(Reader *reader)
{
    uint64_t entries_plus_one = reader_uleb(reader);
    if (!entries_plus_one)
        return (Preface){0};
    Preface preface = {.stream = reader_unsigned(reader, sizeof(Key)), .entries = entries_plus_one - 1};
    preface.checksum = preface.entries ? reader_unsigned(reader, sizeof(Key)) : 0;
    if (!preface.stream || preface.entries > WIRE_MOST_DICTIONARY_BYTES / sizeof(DictionaryEntry))
        reader_fail(reader);
    return preface;
}

Parcel *wire_open(const void *body, size_t size, GError **error)
{
    g_autoptr(GBytes) plain = wire_unseal(body, size, error);
    if (!plain)
        return NULL;
    Reader reader = wire_reader(plain);
    Preface preface = read_preface(&reader);
    if (reader.failed) {
        wire_refuse(error, WIRE_MALFORMED, "the batch's stream is cut short or out of range");
        return NULL;
    }
    Parcel parcel = {preface.stream, preface.entries * sizeof(DictionaryEntry), g_steal_pointer(&plain)};
    return g_memdup2(&parcel, sizeof parcel);
}

void parcel_free(Parcel *parcel)
{
    g_bytes_unref(parcel->plain);
    g_free(parcel);
}

/* Whether all is well so far. */
static bool check(Decoder *decoder, const char *what)
{
    for (Column column = 0; column < COLUMNS && !decoder->error; column++)
        if (decoder->columns[column].failed)
            wire_refuse(&decoder->error, WIRE_MALFORMED, "%s is cut short, or has a value out of range", what);
    return !decoder->error;
}

static bool check_limit(Decoder *decoder, uint64_t count, uint64_t most, const char *what)
{
    if (count > most && !decoder->error)
        wire_refuse(&decoder->error, WIRE_TOO_LARGE, "the batch has more than %" PRIu64 " %s", most, what);
    return count <= most;
}

static uint64_t read_count(Decoder *decoder, uint64_t most, const char *what)
{
    uint64_t count = reader_uleb(&decoder->columns[COLUMN_HEAD]);
    return check(decoder, "a count of rows") && check_limit(decoder, count, most, what) ? count : 0;
}

static uint64_t read_between(Reader *reader, uint64_t least, uint64_t most)
{
    uint64_t number = reader_uleb(reader);
    if (number < least || number > most)
        reader_fail(reader);
    return reader->failed ? 0 : number;
}

static const char *read_text(Reader *reader)
{
    const char *text = reader_string(reader);
    if (strlen(text) > WIRE_MOST_TEXT_BYTES || !g_utf8_validate(text, -1, NULL))
        reader_fail(reader);
    return reader->failed ? "" : text;
}

static DictionaryEntry look_up(Decoder *decoder, Kind kind, uint64_t number, Reader *source)
{
    if (number >= 1 && number <= decoder->entries[kind]->len)
        return g_array_index(decoder->entries[kind], DictionaryEntry, number - 1);
    reader_fail(source);
    return (DictionaryEntry){0};
}

static Key read_function_key(Decoder *decoder, Column column)
{
    Reader *reader = &decoder->columns[column];
    return look_up(decoder, KIND_FUNCTION, reader_uleb(reader), reader).key;
}

static void enter(Decoder *decoder, DictionaryEntry entry)
{
    g_array_append_val(decoder->entries[MIN(entry.tag, KIND_FRAME)], entry);
}

static void add_entry(Decoder *decoder, Key key, uint16_t tag)
{
    DictionaryEntry entry = {key, tag};
    enter(decoder, entry);
    g_byte_array_append(decoder->addition, (const uint8_t *)&entry, sizeof entry);
}

static bool load_dictionary(Decoder *decoder, Preface preface, GBytes *dictionary)
{
    Reader reader = dictionary ? wire_reader(dictionary) : (Reader){0};
    uint64_t checksum = 0;
    DictionaryEntry entry;
    for (uint64_t i = 0; i < preface.entries && reader_copy(&reader, &entry, sizeof entry); i++) {
        checksum = checksum_with(checksum, entry.key);
        enter(decoder, entry);
    }
    decoder->old_frames = decoder->entries[KIND_FRAME]->len;
    return (!reader.failed && checksum == preface.checksum) ||
           wire_refuse(&decoder->error, WIRE_UNKNOWN_STREAM, "the stream's dictionary is not here; start a new stream");
}

static bool find_columns(Decoder *decoder, Reader reader)
{
    uint64_t sizes[COLUMNS] = {0};
    for (uint64_t i = 0, count = read_between(&reader, 1, COLUMNS); i < count; i++)
        sizes[i] = reader_uleb(&reader);
    for (Column column = 0; column < COLUMNS; column++)
        decoder->columns[column] = reader_take(&reader, sizes[column]);
    return (!reader.failed && !reader_has_more(&reader)) ||
           wire_refuse(&decoder->error, WIRE_MALFORMED, "the batch's size is not that of its columns");
}

static void read_source(Decoder *decoder, Source *source)
{
    Reader *head = &decoder->columns[COLUMN_HEAD];
    source->service = g_strdup(read_text(head));
    source->version = g_strdup(read_text(head));
    uint64_t labels = read_between(head, 0, MOST_LABELS);
    source->labels = g_new0(char *, labels + 1);
    for (uint64_t i = 0; i < labels; i++)
        source->labels[i] = g_strdup(read_text(head));
    g_autoptr(GError) cause = NULL;
    if (check(decoder, "the batch's heading") && !source_check(source, &cause))
        wire_refuse(&decoder->error, WIRE_MALFORMED, "%s", cause->message);
}

static void read_identity(Decoder *decoder, Batch *batch)
{
    Reader *head = &decoder->columns[COLUMN_HEAD];
    batch->device = reader_unsigned(head, sizeof batch->device);
    batch->sequence = read_between(head, 1, WIRE_MOST_SUM);
    batch->start_unix_ns = (int64_t)read_between(head, 0, WIRE_LATEST_NS);
    batch->duration_ns = (int64_t)read_between(head, 0, WIRE_MOST_SUM);
    batch->dropped = read_between(head, 0, WIRE_MOST_SUM);
    read_source(decoder, &batch->source);
}

static void read_modules(Decoder *decoder)
{
    Reader *column = &decoder->columns[COLUMN_MODULES];
    for (uint64_t left = read_count(decoder, WIRE_MOST_MODULES, "modules"); left > 0; left--) {
        const char *path = read_text(column);
        uint64_t size = read_between(column, 0, WIRE_MOST_BUILD_ID_BYTES);
        char hex[2 * WIRE_MOST_BUILD_ID_BYTES + 1];
        for (uint64_t i = 0; i < size; i++)
            g_snprintf(hex + 2 * i, 3, "%02x", (unsigned)reader_unsigned(column, 1));
        if (!check(decoder, "a module"))
            return;
        DigestModule module = {.path = path, .build_id = size ? hex : NULL};
        add_entry(decoder, digest_add_module(decoder->digest, module), KIND_MODULE);
    }
}

static void read_functions(Decoder *decoder)
{
    Reader *modules = &decoder->columns[COLUMN_FUNCTION_MODULES];
    DigestFunction last = {0};
    for (uint64_t left = read_count(decoder, WIRE_MOST_FUNCTIONS, "functions"); left > 0; left--) {
        uint64_t place = reader_uleb(modules);
        DigestFunction function = {.is_system = place & 1};
        function.module = place >> 1 ? look_up(decoder, KIND_MODULE, place >> 1, modules).key : 0;
        function.entry_addr = reader_uleb(&decoder->columns[COLUMN_FUNCTION_ADDRESSES]) +
                              (function.module == last.module ? last.entry_addr : 0);
        const char *name = read_text(&decoder->columns[COLUMN_FUNCTION_NAMES]);
        function.name = *name ? name : NULL;
        if (!check(decoder, "a function"))
            return;
        add_entry(decoder, digest_add_function(decoder->digest, function), KIND_FUNCTION);
        last = function;
    }
}

static void read_frames(Decoder *decoder)
{
    Reader *callers = &decoder->columns[COLUMN_FRAME_CALLERS];
    Reader *offsets = &decoder->columns[COLUMN_FRAME_OFFSETS];
    bool has_offsets = reader_has_more(offsets);
    for (uint64_t left = read_count(decoder, WIRE_MOST_FRAMES, "frames"); left > 0; left--) {
        uint64_t back = reader_uleb(callers);
        uint64_t number = decoder->entries[KIND_FRAME]->len + 1;
        DictionaryEntry caller = back ? look_up(decoder, KIND_FRAME, number - back, callers) : (DictionaryEntry){0};
        DigestFrame frame = {.caller = caller.key, .function = read_function_key(decoder, COLUMN_FRAME_FUNCTIONS)};
        frame.offset = has_offsets ? (int32_t)read_between(offsets, 0, UINT32_MAX) : 0;
        unsigned tag = back ? caller.tag + 1 : KIND_FRAME;
        if (!check(decoder, "a frame") ||
            !check_limit(decoder, tag - KIND_FRAME + 1, WIRE_MOST_DEPTH, "frames in a stack"))
            return;
        add_entry(decoder, digest_add_frame(decoder->digest, frame), tag);
    }
}

static void read_usage(Decoder *decoder, Key phase, bool has_family)
{
    Reader *head = &decoder->columns[COLUMN_HEAD];
    DigestUsage usage = {phase, .family = has_family ? reader_unsigned(head, sizeof(Key)) : phase};
    usage.intervals = wire_read_summand(head, &decoder->sums.intervals);
    usage.intervals_profiled = wire_read_summand(head, &decoder->sums.intervals_profiled);
    usage.cpu_ns = (int64_t)wire_read_summand(head, &decoder->sums.cpu_ns);
    usage.signature = wire_read_signature(head, &decoder->sums.hits);
    digest_add_usage(decoder->digest, &usage);
}

static uint32_t read_bucket(Decoder *decoder, uint64_t stack_number, Key stack)
{
    const DigestFrame *frame = stack_number > decoder->old_frames ? digest_frame(decoder->digest, stack) : NULL;
    uint8_t none = 0;
    uint8_t *last = frame ? wire_last_bucket(decoder->last_buckets, frame->function) : &none;
    return *last ^= read_between(&decoder->columns[COLUMN_DETAIL_BUCKETS], 0, DETAIL_BUCKETS - 1);
}

/* Rounding the running sum keeps the total exact. Without any samples, the shares are equal. */
static void share_out(GArray *details, uint64_t samples, uint64_t weight_ns)
{
    uint64_t parts = 0;
    int64_t given_ns = 0;
    EACH_ITEM (DigestDetail, detail, details) {
        parts += samples ? detail->samples : 1;
        detail->weight_ns = (int64_t)((unsigned __int128)weight_ns * parts / (samples ?: details->len)) - given_ns;
        given_ns += detail->weight_ns;
    }
}

static void read_details(Decoder *decoder, Key phase)
{
    Reader *stacks = &decoder->columns[COLUMN_DETAIL_STACKS];
    uint64_t count = read_count(decoder, WIRE_MOST_DETAILS, "details");
    uint64_t weight_ns = wire_read_summand(&decoder->columns[COLUMN_HEAD], &decoder->sums.weight_ns);
    uint64_t earlier_samples = decoder->sums.samples;
    check_limit(decoder, decoder->detail_rows += count, WIRE_MOST_DETAILS, "details");
    g_autoptr(GArray) details = g_array_new(FALSE, FALSE, sizeof(DigestDetail));
    for (uint64_t number = 0; details->len < count && check(decoder, "a detail");) {
        number += read_between(stacks, 0, UINT32_MAX);
        DigestDetail detail = {phase, .stack = look_up(decoder, KIND_FRAME, number, stacks).key};
        detail.bucket = read_bucket(decoder, number, detail.stack);
        detail.samples = wire_read_summand(&decoder->columns[COLUMN_DETAIL_SAMPLES], &decoder->sums.samples);
        g_array_append_val(details, detail);
    }
    share_out(details, decoder->sums.samples - earlier_samples, weight_ns);
    EACH_ITEM (DigestDetail, detail, details)
        digest_add_detail(decoder->digest, detail);
    check(decoder, "a detail");
}

static void read_calls(Decoder *decoder, Key phase)
{
    Reader *column = &decoder->columns[COLUMN_CALLS];
    uint64_t count = read_count(decoder, WIRE_MOST_CALLS, "counts of calls");
    check_limit(decoder, decoder->calls_rows += count, WIRE_MOST_CALLS, "counts of calls");
    while (check(decoder, "a count of calls") && count-- > 0) {
        DigestCalls calls = {phase, .function = read_function_key(decoder, COLUMN_CALLS)};
        calls.calls = wire_read_summand(column, &decoder->sums.calls);
        calls.cpu_ns = (int64_t)wire_read_summand(column, &decoder->sums.calls_cpu_ns);
        digest_add_calls(decoder->digest, &calls);
    }
}

static void read_phases(Decoder *decoder)
{
    Reader *head = &decoder->columns[COLUMN_HEAD];
    uint64_t count = read_count(decoder, WIRE_MOST_PHASES, "phases");
    while (check(decoder, "a phase") && count-- > 0) {
        Key phase = reader_unsigned(head, sizeof(Key));
        uint64_t parts = read_between(head, 0, ALL_PARTS);
        if (parts & HAS_USAGE)
            read_usage(decoder, phase, parts & HAS_FAMILY);
        if (parts & HAS_DETAILS)
            read_details(decoder, phase);
        if (parts & HAS_CALLS)
            read_calls(decoder, phase);
    }
}

static void read_batch(Decoder *decoder, const Parcel *parcel, GBytes *dictionary, Batch *batch)
{
    Reader reader = wire_reader(parcel->plain);
    Preface preface = read_preface(&reader);
    if (!find_columns(decoder, reader) || !load_dictionary(decoder, preface, dictionary))
        return;
    read_identity(decoder, batch);
    read_modules(decoder);
    read_functions(decoder);
    read_frames(decoder);
    read_phases(decoder);
    check_limit(decoder, parcel->dictionary_bytes + decoder->addition->len, WIRE_MOST_DICTIONARY_BYTES,
                "bytes in its stream's dictionary");
    for (Column column = 0; column < COLUMNS && !decoder->error; column++)
        if (reader_has_more(&decoder->columns[column]))
            wire_refuse(&decoder->error, WIRE_MALFORMED, "column %d of the batch is longer than its rows", column);
}

Batch *wire_decode(const Parcel *parcel, GBytes *dictionary, GBytes **addition, GError **error)
{
    g_autoptr(Batch) batch = g_new0(Batch, 1);
    g_autoptr(GByteArray) added = g_byte_array_new();
    g_autoptr(GHashTable) last_buckets = wire_last_buckets_new();
    batch->digest = digest_new();
    Decoder decoder = {.digest = batch->digest, .addition = added, .last_buckets = last_buckets};
    for (Kind kind = 0; kind < KINDS; kind++)
        decoder.entries[kind] = g_array_new(FALSE, FALSE, sizeof(DictionaryEntry));
    read_batch(&decoder, parcel, dictionary, batch);
    for (Kind kind = 0; kind < KINDS; kind++)
        g_array_unref(decoder.entries[kind]);
    if (decoder.error) {
        g_propagate_error(error, decoder.error);
        return NULL;
    }
    if (addition)
        *addition = g_bytes_new(added->data, parcel->stream ? added->len : 0);
    return g_steal_pointer(&batch);
}

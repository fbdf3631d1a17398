/* The protocol's bodies: what goes in comes out, and what breaks a limit is refused with the right status. */
#include "base/scoped.h"
#include "fleet/spool_file.h"
#include "support/batches.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <zstd.h>

#include <cmocka.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Batch batch_of(Digest *digest)
{
    return (Batch){test_source, 0xfedcba9876543210, 300, 1790000000123456789, 60000000123, 2, digest};
}

/* The receiving end of one stream. */
typedef struct {
    GByteArray *dictionary;
    Digest *rows;
} Store;

static void store_clear(Store *store)
{
    g_byte_array_unref(store->dictionary);
    digest_free(store->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Store, store_clear)

static Store store_new(void)
{
    return (Store){g_byte_array_new(), digest_new()};
}

static Batch *receive(Store *store, GBytes *body, GError **error)
{
    g_autoptr(Parcel) parcel = wire_open(g_bytes_get_data(body, NULL), g_bytes_get_size(body), error);
    g_autoptr(GBytes) dictionary = g_bytes_new(store->dictionary->data, store->dictionary->len);
    g_autoptr(GBytes) addition = NULL;
    Batch *batch = parcel ? wire_decode(parcel, dictionary, &addition, error) : NULL;
    if (batch) {
        g_byte_array_append(store->dictionary, g_bytes_get_data(addition, NULL), g_bytes_get_size(addition));
        keep_rows(store->rows, batch->digest);
    }
    return batch;
}

static int status_of(Store *store, GBytes *body)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Batch) batch = receive(store, body, &error);
    assert_true(batch || error->domain == WIRE_ERROR);
    return batch ? WIRE_STORED : error->code;
}

static int status_of_bytes(const void *bytes, size_t size)
{
    g_auto(Store) store = store_new();
    g_autoptr(GBytes) body = g_bytes_new(bytes, size);
    return status_of(&store, body);
}

static int status_of_batch(Batch batch)
{
    g_autoptr(GBytes) body = wire_encode(&batch, NULL, NULL);
    return status_of_bytes(g_bytes_get_data(body, NULL), g_bytes_get_size(body));
}

static void assert_same(const Digest *sent, const Digest *received, const Digest *rows)
{
    g_autofree char *expected = describe_digest(sent, sent);
    g_autofree char *actual = describe_digest(received, rows);
    assert_string_equal(actual, expected);
}

static Batch *round_trip(Store *store, Stream *stream, Digest *digest)
{
    Batch sent = batch_of(digest);
    g_autoptr(GBytes) body = wire_encode(&sent, stream, NULL);
    Batch *batch = receive(store, body, NULL);
    assert_non_null(batch);
    return batch;
}

/* Frames of one function on top of a stack. */
static Key deepen(Digest *digest, Key stack, int frames, int32_t offset)
{
    Key function = digest_add_function(digest, (DigestFunction){.name = "recurse"});
    while (frames-- > 0)
        stack = digest_add_frame(digest, (DigestFrame){0, stack, function, offset});
    digest_add_detail(digest, &(DigestDetail){TEST_PHASE, stack, 63, 1, 1000000});
    return stack;
}

static void a_batch_arrives_as_it_was(G_GNUC_UNUSED void **state)
{
    g_auto(Store) store = store_new();
    g_autoptr(Digest) digest = random_digest(1, 300, 5);
    deepen(digest, deepen(digest, deepen(digest, 0, 2, -40), 1, INT32_MAX), 1, INT32_MIN);
    g_autoptr(Batch) batch = round_trip(&store, NULL, digest);
    assert_same(digest, batch->digest, batch->digest);
    Batch sent = batch_of(NULL);
    assert_memory_equal(&batch->device, &sent.device, offsetof(Batch, digest) - offsetof(Batch, device));
    assert_string_equal(batch->source.service, test_source.service);
    assert_string_equal(batch->source.version, test_source.version);
    assert_true(g_strv_equal((const char **)batch->source.labels, (const char **)test_source.labels));
    assert_int_equal(store.dictionary->len, 0);
}

static void a_stream_brings_each_stack_once(G_GNUC_UNUSED void **state)
{
    g_auto(Store) store = store_new();
    g_autoptr(Stream) stream = stream_new();
    size_t rows = 0;
    for (unsigned seed = 0; seed < 20; seed++) {
        g_autoptr(Digest) digest = random_digest(seed % 15, seed % 4 ? 100 : 0, seed);
        g_autoptr(Batch) batch = round_trip(&store, stream, digest);
        assert_same(digest, batch->digest, store.rows);
        rows += batch->digest->modules->len + batch->digest->functions->len + batch->digest->frames->len;
    }
    assert_int_equal(rows, store.rows->modules->len + store.rows->functions->len + store.rows->frames->len);
    assert_int_equal(rows, stream_entries(stream));
}

static void only_details_need_the_dictionary_and_it_must_be_the_right_one(G_GNUC_UNUSED void **state)
{
    g_auto(Store) store = store_new();
    g_auto(Store) empty = store_new();
    g_autoptr(Stream) stream = stream_new();
    g_autoptr(Digest) detailed = random_digest(1, 50, 0);
    g_autoptr(Digest) steady = random_digest(2, 0, 0);
    batch_free(round_trip(&store, stream, detailed));
    Batch batches[] = {batch_of(steady), batch_of(detailed)};
    g_autoptr(GBytes) brief = wire_encode(&batches[0], stream, NULL);
    g_autoptr(GBytes) again = wire_encode(&batches[1], stream, NULL);
    assert_in_range(g_bytes_get_size(brief), 100, 250);
    assert_int_equal(status_of(&empty, brief), WIRE_STORED);
    assert_int_equal(status_of(&empty, again), WIRE_UNKNOWN_STREAM);
    assert_int_equal(status_of(&store, again), WIRE_STORED);
    store.dictionary->data[30] ^= 1;
    assert_int_equal(status_of(&store, again), WIRE_UNKNOWN_STREAM);
}

static void weights_follow_samples_and_keep_their_total(G_GNUC_UNUSED void **state)
{
    g_auto(Store) store = store_new();
    g_autoptr(Digest) digest = digest_new();
    Key stack = deepen(digest, 0, 1, 0);
    digest_add_detail(digest, &(DigestDetail){TEST_PHASE, stack, 1, 2, 1});
    digest_add_detail(digest, &(DigestDetail){NO_PHASE, stack, 1, 0, 77});
    g_autoptr(Batch) batch = round_trip(&store, NULL, digest);
    const DigestDetail *details = (void *)batch->digest->details->data;
    assert_int_equal(details[0].weight_ns, 333333);
    assert_int_equal(details[1].weight_ns, 666668);
    assert_int_equal(details[2].weight_ns, 77);
}

static void assert_only_the_whole_is_taken(const uint8_t *body, size_t size)
{
    for (size_t cut = 0; cut < size; cut++)
        assert_int_equal(status_of_bytes(body, cut), WIRE_MALFORMED);
    assert_int_equal(status_of_bytes(body, size), WIRE_STORED);
}

static void every_truncation_is_refused_and_no_flipped_bit_breaks_a_limit(G_GNUC_UNUSED void **state)
{
    g_autoptr(Digest) digest = random_digest(3, 40, 0);
    g_autoptr(Stream) stream = stream_new();
    Batch batch = batch_of(digest);
    g_autoptr(GBytes) body = wire_encode(&batch, stream, NULL);
    assert_only_the_whole_is_taken(g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    g_autoptr(Parcel) parcel = wire_open(g_bytes_get_data(body, NULL), g_bytes_get_size(body), NULL);
    g_autoptr(GByteArray) plain = g_byte_array_append(g_byte_array_new(), &(uint8_t){WIRE_VERSION}, 1);
    g_byte_array_append(plain, g_bytes_get_data(parcel->plain, NULL), g_bytes_get_size(parcel->plain));
    assert_true(plain->len > g_bytes_get_size(body));
    assert_only_the_whole_is_taken(plain->data, plain->len);
    for (guint at = 0; at < plain->len; at++) {
        plain->data[at] ^= 1 << at % 8;
        LLVMFuzzerTestOneInput(plain->data, plain->len);
        plain->data[at] ^= 1 << at % 8;
    }
}

/* The example of docs/protocol.md. */
static void the_documented_bytes_are_a_batch(G_GNUC_UNUSED void **state)
{
    const char body[] = "\x01\x00\x0b\x24\x00\x01\x01\x05\x01\x01\x00\x01\x01\x01"
                        "\x2a\0\0\0\0\0\0\0\x01\x00\x64\x00"
                        "s\0\0\x00\x00\x01\x01\x01"
                        "\x07\0\0\0\0\0\0\0\x05\x01\x01\x5a\x08\x02\x01\x5a"
                        "\x00\x00main\0\x00\x01\x01\x03\x09";
    g_auto(Store) store = store_new();
    g_autoptr(GBytes) bytes = g_bytes_new(body, sizeof body - 1);
    g_autoptr(Batch) batch = receive(&store, bytes, NULL);
    assert_non_null(batch);
    assert_int_equal(batch->device, 42);
    g_autofree char *text = describe_digest(batch->digest, batch->digest);
    assert_true(g_str_has_prefix(text, "detail 7 3 9 90 main(- - 0 0)+0\nusage 7 7 1 1 90 0 0 0 2 0 "));
}

static void large_bodies_and_other_versions_are_refused(G_GNUC_UNUSED void **state)
{
    g_autofree uint8_t *zeros = g_malloc0(WIRE_MOST_PLAIN_BYTES + 1);
    uint8_t bomb[2000] = {WIRE_VERSION | 0x80};
    size_t size = ZSTD_compress(bomb + 1, sizeof bomb - 1, zeros, WIRE_MOST_PLAIN_BYTES + 1, 1);
    assert_int_equal(status_of_bytes(bomb, 1 + size), WIRE_TOO_LARGE);
    zeros[0] = WIRE_VERSION;
    assert_int_equal(status_of_bytes(zeros, WIRE_MOST_BODY_BYTES + 1), WIRE_TOO_LARGE);
    assert_int_equal(status_of_bytes((uint8_t[]){WIRE_VERSION + 1, 0}, 2), WIRE_UNSUPPORTED);
}

/* Each is a heading, and counts of rows of which the last is 2^21. */
static void too_many_rows_are_refused_before_any_is_read(G_GNUC_UNUSED void **state)
{
    const char *rows[] = {"", "0", "00", "000", "0001phasekey\x04", "0001phasekey\x08"};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *body = g_strconcat("101?deviceid1000s000", rows[i], "\x80\x80\x80\x01", NULL);
        size_t size = strlen(body);
        body[3] = (char)(size - 4);
        for (size_t at = 0; at < size; at++)
            if (g_ascii_isdigit(body[at]))
                body[at] -= '0';
        assert_int_equal(status_of_bytes(body, size), WIRE_TOO_LARGE);
    }
}

static void depth_is_bounded_across_batches(G_GNUC_UNUSED void **state)
{
    g_auto(Store) store = store_new();
    g_autoptr(Stream) stream = stream_new();
    g_autoptr(Digest) digest = digest_new();
    Key deepest = deepen(digest, 0, WIRE_MOST_DEPTH, 0);
    batch_free(round_trip(&store, stream, digest));
    deepen(digest, deepest, 1, 0);
    Batch batch = batch_of(digest);
    g_autoptr(GBytes) body = wire_encode(&batch, stream, NULL);
    assert_int_equal(status_of(&store, body), WIRE_TOO_LARGE);
}

static void numbers_are_bounded_by_their_sums(G_GNUC_UNUSED void **state)
{
    const int64_t others_ns = 40000000000;
    const int64_t cpu_ns[] = {WIRE_MOST_SUM - others_ns, WIRE_MOST_SUM - others_ns + 1, -1};
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_ns); i++) {
        g_autoptr(Digest) digest = random_digest(0, 0, cpu_ns[i]);
        assert_int_equal(status_of_batch(batch_of(digest)), i ? WIRE_MALFORMED : WIRE_STORED);
    }
    g_autoptr(Digest) empty = digest_new();
    Batch bad[] = {batch_of(empty), batch_of(empty), batch_of(empty), batch_of(empty), batch_of(empty)};
    bad[0].sequence = 0;
    bad[1].start_unix_ns = -1;
    bad[2].duration_ns = -1;
    bad[3].dropped = WIRE_MOST_SUM + 1;
    bad[4].source.labels = (char *[]){"a=1", "a=2", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_int_equal(status_of_batch(bad[i]), WIRE_MALFORMED);
}

static void what_a_collector_would_refuse_is_made_to_fit(G_GNUC_UNUSED void **state)
{
    g_autofree char *long_name = g_strnfill(WIRE_MOST_TEXT_BYTES - 1, 'x');
    g_autofree char *cut_in_a_letter = g_strconcat(long_name, "é", NULL);
    const char *names[][2] = {{"bad\xff", "bad\uFFFD"}, {cut_in_a_letter, long_name}, {"deep", "deep"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Digest) digest = digest_new();
        Key caller = deepen(digest, 0, i == 2 ? WIRE_MOST_DEPTH + 9 : 1, 0);
        Key function = digest_add_function(digest, (DigestFunction){.name = names[i][0]});
        digest_add_detail(digest,
                          &(DigestDetail){1, digest_add_frame(digest, (DigestFrame){0, caller, function, 0}), 0, 3, 9});
        Batch batch = batch_of(digest);
        assert_int_not_equal(status_of_batch(batch), WIRE_STORED);
        g_autoptr(GBytes) file = spool_file_encode(&batch, NULL);
        g_autoptr(Batch) fitted = spool_file_decode(file, NULL);
        const DigestDetail *detail = &g_array_index(fitted->digest->details, DigestDetail, 1);
        const DigestFrame *leaf = digest_frame(fitted->digest, detail->stack);
        assert_string_equal(digest_function(fitted->digest, leaf->function)->name, names[i][1]);
        assert_int_equal(detail->weight_ns, 9);
    }
}

static void a_held_list_keeps_its_shares(G_GNUC_UNUSED void **state)
{
    const HeldPhase phases[] = {{TEST_PHASE, 5000000, {{[1] = 4000000, [63] = 1000000}}}, {7, 3, {{[9] = 3}}}};
    const HeldPhase scaled[] = {{TEST_PHASE, 5000000, {{[1] = 800, [63] = 200}}}, phases[1]};
    g_autoptr(GArray) held = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(HeldPhase)), phases, 2);
    g_autoptr(GBytes) body = wire_encode_held(held);
    g_autoptr(GArray) decoded = wire_decode_held(g_bytes_get_data(body, NULL), g_bytes_get_size(body), NULL);
    assert_int_equal(decoded->len, 2);
    assert_memory_equal(decoded->data, scaled, sizeof scaled);
    for (size_t cut = 0; cut < g_bytes_get_size(body); cut++)
        assert_null(wire_decode_held(g_bytes_get_data(body, NULL), cut, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_arrives_as_it_was),
        cmocka_unit_test(a_stream_brings_each_stack_once),
        cmocka_unit_test(only_details_need_the_dictionary_and_it_must_be_the_right_one),
        cmocka_unit_test(weights_follow_samples_and_keep_their_total),
        cmocka_unit_test(every_truncation_is_refused_and_no_flipped_bit_breaks_a_limit),
        cmocka_unit_test(the_documented_bytes_are_a_batch),
        cmocka_unit_test(large_bodies_and_other_versions_are_refused),
        cmocka_unit_test(too_many_rows_are_refused_before_any_is_read),
        cmocka_unit_test(depth_is_bounded_across_batches),
        cmocka_unit_test(numbers_are_bounded_by_their_sums),
        cmocka_unit_test(what_a_collector_would_refuse_is_made_to_fit),
        cmocka_unit_test(a_held_list_keeps_its_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

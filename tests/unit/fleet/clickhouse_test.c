/* A reply with a status of 200 is believed only if it holds the rows that were asked for. */
#include "base/clock.h"
#include "fleet/collector/store.h"
#include "support/scripted_client.h"

#undef fail /* cmocka has one of its own */
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const Selection selection = {{"shop", "1", (char *[]){NULL}}, .to_ns = DAYS};

/* The one reply to a merge of no batches, with room for more. */
typedef struct __attribute__((packed)) {
    uint8_t length;
    uint64_t batches, devices;
    double dropped, bytes;
    uint64_t start_ns, end_ns, details, calls;
    uint8_t excess;
} Totals;

enum {
    TOTALS_BYTES = 64
};

static Store *open_scripted(const void *script, size_t size)
{
    static char *urls[] = {"a script", NULL};
    static const StoreOptions options = {.urls = urls, .database = "sonde"};
    scripted_client_load(script, size);
    return store_open(&options, NULL);
}

static bool is_merged(Totals totals)
{
    g_autoptr(Store) store = open_scripted(&totals, sizeof totals);
    g_autoptr(Merge) merge = store_merge(store, &selection, NULL);
    return merge != NULL;
}

static void a_reply_that_is_too_short_or_too_long_is_refused(G_GNUC_UNUSED void **state)
{
    for (int length = 0; length <= TOTALS_BYTES + 1; length++)
        assert_int_equal(is_merged((Totals){.length = (uint8_t)length}), length == TOTALS_BYTES);
}

static void impossible_sums_and_times_are_refused(G_GNUC_UNUSED void **state)
{
    assert_false(is_merged((Totals){TOTALS_BYTES, .dropped = -1}));
    assert_false(is_merged((Totals){TOTALS_BYTES, .bytes = NAN}));
    assert_false(is_merged((Totals){TOTALS_BYTES, .start_ns = INT64_MAX}));
    assert_false(is_merged((Totals){TOTALS_BYTES, .end_ns = UINT64_MAX}));
}

static bool is_added(const char *script, size_t size)
{
    g_autoptr(Store) store = open_scripted(script, size);
    g_autoptr(Digest) digest = digest_new();
    g_autoptr(GPtrArray) deliveries = g_ptr_array_new();
    Delivery delivery = {.batch = &(Batch){.source = selection.source, .digest = digest}};
    g_ptr_array_add(deliveries, &delivery);
    return store->methods->add(store, deliveries, NULL);
}

/* The first reply is that there are no receipts. */
static void a_batch_is_not_acknowledged_if_its_insertion_says_anything(G_GNUC_UNUSED void **state)
{
    static const char complaint[] = "\0\11Code: 252";
    assert_true(is_added(complaint, 1));
    assert_false(is_added(complaint, sizeof complaint));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_that_is_too_short_or_too_long_is_refused),
        cmocka_unit_test(impossible_sums_and_times_are_refused),
        cmocka_unit_test(a_batch_is_not_acknowledged_if_its_insertion_says_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

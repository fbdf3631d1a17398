/* Collectors that tests start, the batches that they send them, and the profiles that come back. */
#pragma once

#include "base/clock.h"
#include "fleet/http_client.h"
#include "fleet/wire.h"
#include "support/query.h"

#define MINUTE (60 * SECONDS)

/* Gives the test a name of its own for a folder or a database. */
#define WITH_NEW_STORE(test) cmocka_unit_test_setup(test, choose_store_name)
int choose_store_name(void **state);
const char *store_name(void);

typedef struct {
    Run *run;
    char *url;
    HttpClient *client;
} Collecting;

/* The line ends with `sonde collect` and its options. It gets a free port on loopback. */
Collecting *collecting_start(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Kills it, unless it has been stopped. */
void collecting_free(Collecting *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collecting, collecting_free)
/* By SIGTERM, and expects status 0. */
void collecting_stop(Collecting *collector);

/* A POST if there is a body. `header` may be NULL. */
HttpReply *collecting_ask(const Collecting *collector, const char *path, const char *header, GBytes *body);
void assert_answer(const Collecting *collector, const char *path, const char *header, GBytes *body, int status,
                   const char *regex);

/* Expects it to be acknowledged. `stream` may be NULL. */
void collecting_send(const Collecting *collector, const Batch *batch, Stream *stream);

/* The merged profile for a query string, ready for query_number() and the like. */
Run *collecting_merge(const Collecting *collector, const char *query);
void assert_run_key(const Run *merged, const char *key, double value);
void assert_self_ns(const Run *merged, const char *function, double ns);

/* Of a minute. The source is a service, a version and labels, with spaces between. */
Batch *batch_of(const char *source, uint64_t device, uint64_t sequence, int64_t start_unix_ns);
/* The sparse samples all fall in bucket 1, as those of details do. */
void batch_use(Batch *batch, Key phase, int64_t cpu_ns);
/* A stack is written root first, as "main;parse". Each sample weighs a second. Returns the innermost function. */
Key batch_sample(Batch *batch, Key phase, const char *stack, uint64_t samples);

static inline int64_t ago(int64_t ns)
{
    return (clock_read_ns(CLOCK_REALTIME) - ns) / SECONDS * SECONDS;
}

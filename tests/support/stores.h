/* Runs a file of tests on either store. The mode is sqlite, or clickhouse, which starts two shards of Debian's server.
 */
#pragma once

#include "fleet/collector/store.h"
#include "support/collector.h"

#define PARSING ((Key)0xfedcba9876543210) /* its top bit is set */
#define SORTING ((Key)2)

enum {
    SHARDS = 2
};

/* All NULL for SQLite. */
extern char *shard_urls[SHARDS + 1];

/* Returns main's status. The last `clickhouse_count` tests are for ClickHouse alone. */
int stores_suite_run(const struct CMUnitTest *tests, size_t count, size_t clickhouse_count, int argc, char **argv);

/* What tells a collector of the test's own store, with that shard first. */
char *store_option_words(int shard);
Collecting *store_collect_via(int shard, const char *options);
Collecting *store_collect(void);

/* These two go past any collector. */
Store *store_open_directly(void);
char *store_ask(int shard, const char *sql);

/* A batch of one phase. `stack` may be NULL. */
void send_use(const Collecting *collector, const char *source, uint64_t device, uint64_t sequence, int64_t start_ns,
              Key phase, int64_t cpu_ns, const char *stack);
/* A batch from a device with no symbols, whose time all goes to the main of one of the tests' programs.
 * Returns its build id. */
char *send_nameless(const Collecting *collector, const char *program, uint64_t device, int64_t start_ns);
void assert_upload(const Collecting *collector, const char *file, const char *build_id, const char *regex);

#include "support/stores.h"

#include "binary/module.h"
#include "support/loopback.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

char *shard_urls[SHARDS + 1];

char *store_option_words(int shard)
{
    if (!shard_urls[0])
        return g_strconcat("--data ", store_name(), NULL);
    return g_strdup_printf("--clickhouse %s --clickhouse %s --clickhouse-cluster shards --clickhouse-database %s",
                           shard_urls[shard], shard_urls[!shard], store_name());
}

Collecting *store_collect_via(int shard, const char *options)
{
    g_autofree char *store = store_option_words(shard);
    return collecting_start("sonde collect %s %s", store, options);
}

Store *store_open_directly(void)
{
    static StoreOptions options;
    options = (StoreOptions){store_name(), shard_urls[0] ? shard_urls : NULL, store_name(), .cluster = "shards"};
    return store_open(&options, NULL);
}

Collecting *store_collect(void)
{
    return store_collect_via(0, "");
}

char *store_ask(int shard, const char *sql)
{
    g_autoptr(Run) run = shard_urls[0] ? run_command("curl -sS --fail-with-body %s/?database=%s -d \"%s\"",
                                                     shard_urls[shard], store_name(), sql)
                                       : run_command("sqlite3 %s/fleet.db \"%s\"", store_name(), sql);
    assert_status(run, 0);
    return g_strdup(g_strstrip(run->output));
}

void send_use(const Collecting *collector, const char *source, uint64_t device, uint64_t sequence, int64_t start_ns,
              Key phase, int64_t cpu_ns, const char *stack)
{
    g_autoptr(Batch) batch = batch_of(source, device, sequence, start_ns);
    batch_use(batch, phase, cpu_ns);
    if (stack)
        batch_sample(batch, phase, stack, phase == NO_PHASE ? cpu_ns / SECONDS : 50);
    collecting_send(collector, batch, NULL);
}

char *send_nameless(const Collecting *collector, const char *program, uint64_t device, int64_t start_ns)
{
    g_autofree char *path = g_build_filename(PROGRAMS_DIR, program, NULL);
    g_autoptr(Module) file = module_open(open(path, O_RDONLY), path, NULL);
    g_autoptr(Batch) batch = batch_of("shop 1", device, 1, start_ns);
    Key module = digest_add_module(batch->digest, (DigestModule){0, "/opt/app", module_build_id(file)});
    uint64_t entry_addr = function_entry(module_function_named(file, "main"));
    Key function = digest_add_function(batch->digest, (DigestFunction){.module = module, .entry_addr = entry_addr});
    Key stack = digest_add_frame(batch->digest, (DigestFrame){.function = function, .offset = 1});
    digest_add_detail(batch->digest, &(DigestDetail){device, stack, 1, 10, SECONDS});
    batch_use(batch, device, SECONDS);
    collecting_send(collector, batch, NULL);
    return g_strdup(module_build_id(file));
}

void assert_upload(const Collecting *collector, const char *file, const char *build_id, const char *regex)
{
    g_autoptr(Run) run = run_command("curl -sS -w %%{http_code} -T %s %s/v1/debug%s%s", file, collector->url,
                                     *build_id ? "/" : "", build_id);
    if (!g_regex_match_simple(regex, run->output, G_REGEX_DOTALL, 0))
        run_fail(run, "expected /%s/", regex);
}

static void die_with_parent(G_GNUC_UNUSED void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void start_shards(const char *folder, GPid pids[SHARDS])
{
    int ports[2 * SHARDS];
    for (int i = 0; i < 2 * SHARDS; i++)
        ports[i] = find_free_port();
    for (int i = 0; i < SHARDS; i++) {
        g_autofree char *line = g_strdup_printf(START_CLICKHOUSE " %s/%d %d %d %d %d", folder, i, ports[i],
                                                ports[SHARDS + i], ports[SHARDS], ports[SHARDS + 1]);
        g_auto(GStrv) argv = g_strsplit(line, " ", -1);
        g_spawn_async(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, die_with_parent, NULL,
                      &pids[i], NULL);
        shard_urls[i] = g_strdup_printf("http://127.0.0.1:%d", ports[i]);
    }
    for (int i = 0; i < 2 * SHARDS; i++)
        while (!is_listening(&ports[i]) && waitpid(pids[i % SHARDS], NULL, WNOHANG) == 0)
            g_usleep(10 * G_TIME_SPAN_MILLISECOND);
}

int stores_suite_run(const struct CMUnitTest *tests, size_t count, size_t clickhouse_count, int argc, char **argv)
{
    if (argc < 2 || !g_str_equal(argv[1], "clickhouse"))
        return suite_run(tests, count - clickhouse_count, argc, argv);
    g_autofree char *folder = g_dir_make_tmp("sonde-clickhouse-XXXXXX", NULL);
    GPid pids[SHARDS];
    start_shards(folder, pids);
    int status = suite_run(tests, count, argc, argv);
    for (int i = 0; i < SHARDS; i++)
        if (waitpid(pids[i], NULL, WNOHANG) == 0 && kill(pids[i], SIGKILL) == 0)
            waitpid(pids[i], NULL, 0);
    g_spawn_sync("/", (char *[]){"rm", "-r", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL,
                 NULL);
    return status;
}

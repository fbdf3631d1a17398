/* Debian's own servers, on loopback, under their usual load tools. No request may fail while sonde is attached. */
#include "support/loopback.h"
#include "support/service.h"

#include <glob.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define ATTACH "diagnose --budget 10%% --duration 2500ms -p %d"

static bool succeeds(const void *command)
{
    g_autoptr(Run) run = run_command("%s", (const char *)command);
    return run->status == 0;
}

static void assert_prints(const Run *run, const char *text, bool expected)
{
    if ((strstr(run->output, text) || strstr(run->errors, text)) != expected)
        run_fail(run, "expected %s\"%s\"", expected ? "" : "no ", text);
}

static char *find_postgres(void)
{
    glob_t found;
    assert_int_equal(glob("/usr/lib/postgresql/*/bin/postgres", 0, NULL, &found), 0);
    char *folder = g_path_get_dirname(found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return folder;
}

static void clients_that_update_one_row_wait_for_a_lock_in_procsleep(G_GNUC_UNUSED void **state)
{
    need_attaching();
    g_autofree char *bin = find_postgres();
    int port = find_free_port();
    g_autofree char *init =
        g_strdup_printf("%s %s/initdb -D pg -A trust -U test -N --no-locale", as_ordinary_user(), bin);
    run_free(run_native(init));
    g_autoptr(Run) server = run_start("%s %s/postgres -D pg -h 127.0.0.1 -p %d -k ''", as_ordinary_user(), bin, port);
    g_autofree char *create = g_strdup_printf("%s/psql -h 127.0.0.1 -p %d -U test postgres -c "
                                              "'CREATE TABLE counter AS SELECT 0 AS hits'",
                                              bin, port);
    run_await(server, succeeds, create);
    assert_true(g_file_set_contents("update.sql", "UPDATE counter SET hits = hits + 1;\n", -1, NULL));

    g_autoptr(Run) load =
        run_start("%s/pgbench -n -h 127.0.0.1 -p %d -U test -f update.sql -c 12 -T 4 postgres", bin, port);
    g_autoptr(Run) run = run_sonde(ATTACH, server->pid);
    g_autoptr(Run) probed = run_sonde("probe --time --budget none -f ProcSleep -p %d --duration 300ms", server->pid);
    run_finish(load);
    assert_status(load, 0);
    assert_prints(load, "failed transactions: 0 ", true);
    assert_top_finding(run, "lock", "ProcSleep", NULL);
    assert_some_row(probed, "functions WHERE function = 'ProcSleep'");
    service_end(server);
}

static void redis_that_syncs_every_write_waits_for_its_append_only_file(G_GNUC_UNUSED void **state)
{
    need_attaching();
    int port = find_free_port();
    g_autoptr(Run) server =
        run_start("redis-server --bind 127.0.0.1 --port %d --appendonly yes --appendfsync always --save ''", port);
    run_await(server, is_listening, &port);
    g_autoptr(Run) load = run_start("redis-benchmark -p %d -t set -c 2 -l -q", port);
    g_autoptr(Run) run = run_sonde(ATTACH, server->pid);
    assert_int_equal(waitpid(load->pid, NULL, WNOHANG), 0); /* it exits at its first error */
    struct statfs folder;
    if (statfs(".", &folder) == 0 && folder.f_type == TMPFS_MAGIC)
        test_skip("a slow sync: the scratch folder is in memory");
    assert_top_finding(run, "io", "flushAppendOnlyFile", "*/appendonly.aof*");
    assert_query_text(run, "^redis-server$", "SELECT value FROM run WHERE key = 'program'");
    service_end(server);
}

static void all_of_nginxs_workers_appear(G_GNUC_UNUSED void **state)
{
    need_attaching();
    int port = find_free_port();
    g_autofree char *settings = g_strdup_printf(
        "daemon off; worker_processes 3; pid nginx.pid; events {} http { access_log off; client_body_temp_path t;"
        " proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;"
        " server { listen 127.0.0.1:%d reuseport; return 200 hello; } }",
        port);
    assert_true(g_file_set_contents("nginx.conf", settings, -1, NULL));
    g_autoptr(Run) server = run_start("/usr/sbin/nginx -p . -c nginx.conf -e stderr");
    run_await(server, is_listening, &port);
    g_autoptr(Run) load = run_start("wrk -t 1 -c 48 -d 4s --timeout 30s http://127.0.0.1:%d/", port);
    g_autoptr(Run) run = run_sonde(ATTACH, server->pid);
    g_autoptr(Run) probed = run_sonde("probe --time -f ngx_http_finalize_request -p %d --duration 300ms", server->pid);
    run_finish(load);
    assert_status(load, 0);
    assert_prints(load, "Requests/sec", true);
    assert_prints(load, "errors", false);
    assert_prints(load, "Non-2xx", false);
    assert_query_between(run, 3, 3,
                         "SELECT count(DISTINCT process) FROM contexts WHERE function = 'ngx_http_process_request'"
                         " OR function = 'ngx_process_events_and_timers'");
    assert_query_between(run, 4, 4, "SELECT count(*) FROM threads WHERE program = 'nginx'");
    assert_some_row(probed, "functions WHERE function = 'ngx_http_finalize_request'");
    service_end(server);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_that_update_one_row_wait_for_a_lock_in_procsleep),
        cmocka_unit_test(redis_that_syncs_every_write_waits_for_its_append_only_file),
        cmocka_unit_test(all_of_nginxs_workers_appear),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

/* The sender and its spool, against a collector that misbehaves, a clock that jumps, a full disk and sudden death. */
#include "base/clock.h"
#include "base/scoped.h"
#include "fleet/sender.h"
#include "fleet/spool.h"
#include "fleet/spool_file.h"
#include "support/batches.h"
#include "support/mock_collector.h"

#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

#define MINUTE (60 * SECONDS)
#define HOUR (60 * MINUTE)
#define PATIENCE_NS (20 * SECONDS)
#define BLOCK_BYTES 4096

#define AWAIT(condition)                                                                                               \
    for (int naps = 0; !(condition); naps++, g_usleep(1000))                                                           \
    assert_true(naps < PATIENCE_NS / MILLISECONDS)

static _Atomic int64_t wall_step_ns, skipped_ns;

/* Stands in for libc's. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = timespec_from_ns(timespec_to_ns(*tp) + skipped_ns + (clock_id == CLOCK_REALTIME ? wall_step_ns : 0));
    return result;
}

typedef struct {
    Mock *mock;
    SenderOptions options;
} Scene;

static SenderOptions options_for(const char *url, const char *folder)
{
    return (SenderOptions){url, "secret", NULL, folder, 1 << 30, &test_source, .first_retry_ns = MILLISECONDS};
}

static int set_up(void **state)
{
    Scene *scene = *state = g_new(Scene, 1);
    scene->mock = mock_new();
    scene->options = options_for(scene->mock->url, g_dir_make_tmp("sonde-spool-XXXXXX", NULL));
    return 0;
}

static bool run(const char *const *argv)
{
    int status = -1;
    return g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL) &&
           !status;
}

static int tear_down(void **state)
{
    Scene *scene = *state;
    run((const char *[]){"rm", "-r", scene->options.spool_dir, NULL});
    mock_free(scene->mock);
    g_free((char *)scene->options.spool_dir);
    g_free(scene);
    return 0;
}

static Sender *start(const Scene *scene)
{
    Sender *sender = sender_new(&scene->options, NULL);
    assert_non_null(sender);
    return sender;
}

/* A batch is known by its number, which is its seed and its first CPU time. */
static void submit(Sender *sender, unsigned number, unsigned stacks)
{
    sender_submit(sender, random_digest(number, stacks, number), clock_now_ns() - MINUTE, MINUTE);
}

static SenderTally figures(SenderTally tally)
{
    g_clear_pointer(&tally.trouble, g_free);
    return tally;
}

static void await_empty(Sender *sender)
{
    AWAIT(figures(sender_tally(sender)).batches_spooled == 0);
}

static void assert_trouble(SenderTally tally, const char *part)
{
    if (!tally.trouble || !strstr(tally.trouble, part))
        fail_msg("'%s' is not in '%s'", part, tally.trouble ?: "");
    g_free(tally.trouble);
}

static unsigned number_of(const Batch *batch)
{
    return digest_usage(batch->digest, TEST_PHASE)->cpu_ns;
}

static void assert_whole(const Batch *batch, const Digest *rows, unsigned stacks)
{
    g_autoptr(Digest) sent =
        random_digest(number_of(batch), batch->digest->details->len ? stacks : 0, number_of(batch));
    g_autofree char *expected = describe_digest(sent, sent);
    g_autofree char *actual = describe_digest(batch->digest, rows);
    assert_string_equal(actual, expected);
}

static void assert_stored(const Mock *mock, const char *numbers, unsigned stacks)
{
    g_autoptr(GString) stored = g_string_new(NULL);
    EACH_POINTER (Batch, batch, mock->batches) {
        g_string_append_printf(stored, "%s%u", stored->len ? " " : "", number_of(batch));
        assert_whole(batch, mock->rows, stacks);
    }
    assert_string_equal(stored->str, numbers);
}

static uint64_t drops_heard(const Mock *mock)
{
    uint64_t drops = 0;
    EACH_POINTER (Batch, batch, mock->batches)
        drops += batch->dropped;
    return drops;
}

static GStrv spooled(const Scene *scene, const char *pattern)
{
    g_autofree char *full = g_build_filename(scene->options.spool_dir, pattern, NULL);
    glob_t found = {0};
    GStrv paths = g_strdupv(glob(full, 0, NULL, &found) == 0 ? found.gl_pathv : (char *[]){NULL});
    globfree(&found);
    return paths;
}

static guint count_spooled(const Scene *scene, const char *pattern)
{
    g_auto(GStrv) paths = spooled(scene, pattern);
    return g_strv_length(paths);
}

static void script(Mock *mock, const int *actions)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mock->lock);
    for (; *actions >= 0; actions++)
        g_queue_push_tail(&mock->script, GINT_TO_POINTER(*actions));
}

static GArray *await_held(Sender *sender)
{
    GArray *held = NULL;
    AWAIT((held = sender_take_held(sender)));
    return held;
}

static void each_stack_goes_once_and_every_byte_is_counted(void **state)
{
    Scene *scene = *state;
    scene->options.ignores_held = true;
    Sender *sender = start(scene);
    for (unsigned number = 1; number <= 4; number++)
        submit(sender, number, 2000);
    SenderTally tally = sender_close(sender, PATIENCE_NS);
    assert_stored(scene->mock, "1 2 3 4", 2000);
    assert_int_equal(scene->mock->frames_received, scene->mock->rows->frames->len);
    assert_int_equal(tally.bytes_sent, scene->mock->bytes_in);
    assert_int_equal(tally.bytes_received, scene->mock->bytes_out);
    assert_int_equal(tally.batches_sent, 4);
    assert_null(tally.trouble);
    assert_string_equal(scene->mock->requests->str, "PPPP");
    assert_true(
        g_pattern_match_simple("POST /v1/batches *\r\nAuthorization: Bearer secret\r\n*", scene->mock->last_head));
    assert_int_equal(count_spooled(scene, "*"), 0);
}

static void no_failure_loses_or_doubles_a_batch(void **state)
{
    Scene *scene = *state;
    scene->options.stall_ns = 200 * MILLISECONDS;
    script(scene->mock, (int[]){MOCK_STALL, MOCK_RESET, MOCK_RESET, 0, 429, 500, 503, 0, MOCK_STORE_AND_RESET,
                                MOCK_STORE_AND_RESET, 0, 401, 200, 302, -1});
    Sender *sender = start(scene);
    for (unsigned number = 1; number <= 5; number++)
        submit(sender, number, 30);
    await_empty(sender);
    g_mutex_lock(&scene->mock->lock);
    g_hash_table_remove_all(scene->mock->dictionaries);
    g_mutex_unlock(&scene->mock->lock);
    submit(sender, 6, 30);
    assert_int_equal(figures(sender_close(sender, PATIENCE_NS)).batches_sent, 6);
    assert_stored(scene->mock, "1 2 3 4 5 6", 30);
}

static int64_t gap_before_post_ns(const Mock *mock, guint post)
{
    return g_array_index(mock->post_times_ns, int64_t, post) - g_array_index(mock->post_times_ns, int64_t, post - 1);
}

static void waits_double_and_last_as_long_as_the_collector_asks(void **state)
{
    Scene *scene = *state;
    script(scene->mock, (int[]){503, 503, 503, 503, 503, 503, 503, 503, -1});
    Sender *sender = start(scene);
    submit(sender, 1, 0);
    await_empty(sender);
    for (guint post = 1; post <= 8; post++)
        assert_true(gap_before_post_ns(scene->mock, post) >= (MILLISECONDS << post) / 4);
    scene->mock->retry_after_s = 1;
    script(scene->mock, (int[]){429, -1});
    submit(sender, 2, 0);
    figures(sender_close(sender, PATIENCE_NS));
    assert_true(gap_before_post_ns(scene->mock, 10) >= SECONDS);
    assert_stored(scene->mock, "1 2", 0);
}

static void a_rejected_batch_is_dropped_and_the_next_is_whole(void **state)
{
    Scene *scene = *state;
    script(scene->mock, (int[]){0, 400, -1});
    Sender *sender = start(scene);
    for (unsigned number = 1; number <= 3; number++)
        submit(sender, number, 30);
    SenderTally tally = sender_close(sender, PATIENCE_NS);
    assert_int_equal(tally.batches_dropped, 1);
    assert_trouble(tally, "answered 400: no\\x1b[m");
    assert_stored(scene->mock, "1 3", 30);
    assert_int_equal(mock_posts(scene->mock), 3);
    assert_int_equal(drops_heard(scene->mock), 1);
}

static void a_wrong_token_costs_a_batch_only_after_a_day(void **state)
{
    Scene *scene = *state;
    scene->options.stall_ns = 100 * HOUR;
    mock_set_usual(scene->mock, 401);
    Sender *sender = start(scene);
    submit(sender, 1, 0);
    AWAIT(mock_posts(scene->mock) >= 5);
    assert_int_equal(figures(sender_tally(sender)).batches_spooled, 1);
    skipped_ns += 25 * HOUR;
    await_empty(sender);
    assert_trouble(sender_close(sender, 0), "answered 401");
}

static void a_batch_that_chokes_the_collector_lets_the_others_by(void **state)
{
    Scene *scene = *state;
    mock_set_usual(scene->mock, 503);
    Sender *sender = start(scene);
    submit(sender, 1, 30);
    submit(sender, 2, 30);
    script(scene->mock, (int[]){500, 500, 500, 500, 0, 0, -1});
    await_empty(sender);
    figures(sender_close(sender, 0));
    assert_stored(scene->mock, "2 1", 30);
}

/* The first batch is in a stalled request throughout, so it stays. */
static void a_full_spool_drops_the_oldest_without_details_first(void **state)
{
    Scene *scene = *state;
    scene->options.most_spool_bytes = 4 * BLOCK_BYTES;
    mock_set_usual(scene->mock, MOCK_STALL);
    Sender *sender = start(scene);
    const char *kinds = "bddbbddb";
    for (unsigned i = 0; kinds[i]; i++) {
        submit(sender, i + 1, kinds[i] == 'd' ? 30 : 0);
        AWAIT(mock_posts(scene->mock) > 0);
        assert_true(count_spooled(scene, "*/*.brief") + count_spooled(scene, "*/*.detailed") <= 4);
    }
    SenderTally tally = sender_close(sender, 0);
    assert_int_equal(tally.batches_dropped, 4);
    assert_int_equal(tally.batches_spooled, 4);
    g_free(tally.trouble);
    mock_set_usual(scene->mock, 0);
    figures(sender_close(start(scene), PATIENCE_NS));
    assert_stored(scene->mock, "1 6 7 8", 30);
    assert_int_equal(drops_heard(scene->mock), 4);
}

static void a_long_spool_keeps_its_times_when_the_clock_is_set(void **state)
{
    Scene *scene = *state;
    int64_t true_start_ns = clock_read_ns(CLOCK_REALTIME) - 2 * HOUR;
    int64_t start_ns = clock_now_ns() - 2 * HOUR;
    wall_step_ns = -300000 * HOUR;
    mock_set_usual(scene->mock, 503);
    Sender *sender = start(scene);
    for (int i = 0; i < 12; i++)
        sender_submit(sender, random_digest(i, 0, i), start_ns + i * 10 * MINUTE, 10 * MINUTE);
    AWAIT(mock_posts(scene->mock) > 0);
    wall_step_ns = 0;
    guint posts = mock_posts(scene->mock);
    AWAIT(mock_posts(scene->mock) > posts);
    mock_set_usual(scene->mock, 0);
    figures(sender_close(sender, PATIENCE_NS));
    assert_int_equal(scene->mock->batches->len, 12);
    EACH_POINTER (Batch, batch, scene->mock->batches) {
        assert_true(llabs(batch->start_unix_ns - true_start_ns - number_of(batch) * 10 * MINUTE) < 5 * SECONDS);
        assert_int_equal(batch->duration_ns, 10 * MINUTE);
    }
}

static void leave_in_spool(Scene *scene, unsigned first, unsigned last)
{
    mock_set_usual(scene->mock, MOCK_STALL);
    guint posts = mock_posts(scene->mock);
    Sender *sender = start(scene);
    for (unsigned number = first; number <= last; number++)
        submit(sender, number, 30);
    AWAIT(mock_posts(scene->mock) > posts);
    figures(sender_close(sender, 0));
    mock_set_usual(scene->mock, 0);
}

static void damaged_files_are_counted_and_files_are_private(void **state)
{
    Scene *scene = *state;
    leave_in_spool(scene, 1, 4);
    g_auto(GStrv) files = spooled(scene, "*/*");
    g_auto(GStrv) folders = spooled(scene, "*");
    struct stat status;
    assert_int_equal(g_strv_length(files), 4);
    assert_true(stat(files[0], &status) == 0 && (status.st_mode & ACCESSPERMS) == 0600);
    assert_true(stat(folders[0], &status) == 0 && (status.st_mode & ACCESSPERMS) == 0700);
    scoped_fd fd = open(files[2], O_WRONLY | O_CLOEXEC);
    assert_true(truncate(files[0], 0) == 0 && truncate(files[1], 200) == 0 && pwrite(fd, "xx", 2, 26) == 2);
    assert_trouble(sender_close(start(scene), PATIENCE_NS), "damaged");
    assert_stored(scene->mock, "4", 30);
    assert_int_equal(drops_heard(scene->mock), 3);
}

static void an_agent_takes_over_only_what_the_dead_left_for_its_url(void **state)
{
    Scene *scene = *state;
    g_autoptr(Mock) other = mock_new();
    leave_in_spool(scene, 1, 2);
    SenderOptions elsewhere = options_for(other->url, scene->options.spool_dir);
    assert_int_equal(figures(sender_close(sender_new(&elsewhere, NULL), PATIENCE_NS)).batches_sent, 0);
    script(scene->mock, (int[]){MOCK_STALL, -1});
    Sender *first = start(scene);
    AWAIT(mock_posts(scene->mock) == 2);
    Sender *second = start(scene);
    submit(second, 3, 30);
    assert_int_equal(figures(sender_close(second, PATIENCE_NS)).batches_sent, 1);
    figures(sender_close(first, 0));
    figures(sender_close(start(scene), PATIENCE_NS));
    assert_stored(scene->mock, "3 1 2", 30);
}

/* With this limit every write stops short, as on a full disk. */
static void a_full_disk_loses_nothing_while_the_collector_answers(void **state)
{
    Scene *scene = *state;
    leave_in_spool(scene, 1, 2);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    leave_in_spool(scene, 3, 3);
    guint files = count_spooled(scene, "*/*.detailed*");
    Sender *sender = start(scene);
    submit(sender, 4, 30);
    figures(sender_close(sender, PATIENCE_NS));
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(files, 2);
    assert_stored(scene->mock, "1 2 4", 30);
    assert_int_equal(drops_heard(scene->mock), 1);
}

static void what_the_collector_holds_is_asked_for_and_left_out(void **state)
{
    Scene *scene = *state;
    Sender *sender = start(scene);
    g_array_unref(await_held(sender));
    assert_true(g_str_has_prefix(scene->mock->last_head, "GET /v1/phases?service=orders%20%26%20co&version=1.2 "));
    Digest *digest = random_digest(1, 400, 1);
    HeldPhase phase = {TEST_PHASE, .samples = 1000000};
    EACH_ITEM (DigestDetail, detail, digest->details)
        phase.signature.hits[detail->bucket] += detail->phase == TEST_PHASE ? detail->samples : 0;
    g_array_append_val(scene->mock->held, phase);
    submit(sender, 1, 400);
    g_autoptr(GArray) held = await_held(sender);
    assert_int_equal(held->len, 1);
    assert_null(sender_take_held(sender));
    EACH_ITEM (DigestDetail, detail, ((Batch *)scene->mock->batches->pdata[0])->digest->details)
        assert_int_not_equal(detail->phase, TEST_PHASE);
    for (unsigned number = 2; number <= 16; number++)
        submit(sender, number, 0);
    g_array_unref(await_held(sender));
    figures(sender_close(sender, 0));
    assert_string_equal(scene->mock->requests->str, "GGPgPPPPPPPPPPPPPPPg");
    digest_free(digest);
}

static void a_batch_that_brings_nothing_new_needs_no_second_list(void **state)
{
    Scene *scene = *state;
    Sender *sender = start(scene);
    g_array_unref(await_held(sender));
    g_autoptr(Digest) digest = random_digest(1, 400, 1);
    EACH_ITEM (DigestUsage, usage, digest->usages)
        g_array_append_vals(scene->mock->held, &(HeldPhase){usage->phase, ENOUGH_SAMPLES, usage->signature}, 1);
    submit(sender, 1, 400);
    g_autoptr(GArray) held = await_held(sender);
    assert_int_equal(held->len, digest->usages->len);
    figures(sender_close(sender, 0));
    assert_string_equal(scene->mock->requests->str, "GGP");
}

static int count_inheritable(void)
{
    int count = 0;
    for (int fd = 0; fd < 100; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

static char *status_of_sending_thread(void)
{
    g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
    for (const char *tid; (tid = g_dir_read_name(threads));) {
        g_autofree char *path = g_strdup_printf("/proc/self/task/%s/status", tid);
        g_autofree char *status = NULL;
        if (g_file_get_contents(path, &status, NULL, NULL) && g_str_has_prefix(status, "Name:\tsender\n"))
            return g_steal_pointer(&status);
    }
    return NULL;
}

static bool sending_thread_sleeps_through(int milliseconds)
{
    g_autofree char *before = status_of_sending_thread();
    g_usleep(milliseconds * 1000UL);
    g_autofree char *after = status_of_sending_thread();
    return g_str_equal(strstr(before, "voluntary_ctxt"), strstr(after, "voluntary_ctxt"));
}

static void an_idle_sender_sleeps_and_keeps_out_of_the_way(void **state)
{
    int inheritable = count_inheritable();
    Sender *sender = start(*state);
    submit(sender, 1, 30);
    g_array_unref(await_held(sender));
    assert_int_equal(count_inheritable(), inheritable);
    g_autofree char *status = status_of_sending_thread();
    uint64_t blocked = g_ascii_strtoull(strstr(status, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
    assert_true(blocked >> (SIGINT - 1) & blocked >> (SIGCHLD - 1) & 1);
    assert_true(sending_thread_sleeps_through(200) || sending_thread_sleeps_through(1000));
    figures(sender_close(sender, 0));
}

/* Without the list to ask for, a sender that is accepted has no cause to connect. */
static void bad_options_are_refused_with_the_cause(void **state)
{
    const Scene *scene = *state;
    const char *cases[][4] = {
        {"ftp://127.0.0.1", NULL, NULL, "URL is not valid"},
        {"", NULL, NULL, "URL is not valid"},
        {"http://127.0.0.1.invalid", "secret", NULL, "in the clear"},
        {"http://localhost@collector.invalid", "secret", NULL, "in the clear"},
        {scene->mock->url, "two\r\nlines", NULL, "printable"},
        {scene->mock->url, NULL, "/dev/null/spool", "cannot keep a spool"},
        {scene->mock->url + strlen("http://"), "secret", NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        SenderOptions options = options_for(cases[i][0], cases[i][2] ?: scene->options.spool_dir);
        options.token = cases[i][1];
        options.ignores_held = true;
        g_autoptr(GError) error = NULL;
        Sender *sender = sender_new(&options, &error);
        if (cases[i][3])
            assert_trouble((SenderTally){.trouble = sender ? NULL : g_strdup(error->message)}, cases[i][3]);
        else
            assert_null(sender_close(sender, 0).trouble);
    }
}

static void a_spool_of_format_1_opens(void **state)
{
    const char *folder = ((Scene *)*state)->options.spool_dir;
    const char *fixture = OLD_PROFILES "/spool-1";
    assert_true(run((const char *[]){"cp", "-rT", fixture, folder, NULL}));
    g_autoptr(Spool) spool = spool_open(folder, "http://127.0.0.1:4040", 1 << 20, NULL);
    assert_int_equal(spool_tally(spool)->unreported, 3);
    for (unsigned number = 1; number <= 2; number++) {
        g_autoptr(GBytes) file = spool_read(spool_next(spool), NULL);
        g_autoptr(Batch) batch = spool_file_decode(file, NULL);
        assert_int_equal(batch->sequence, number);
        assert_int_equal(batch->start_unix_ns, 1790000000 * SECONDS + number * MINUTE);
        assert_int_equal(batch->digest->details->len > 0, number == 1);
        assert_whole(batch, batch->digest, 30);
        spool_remove(spool, spool_next(spool));
    }
}

/* Prints each batch's number once the sender has it. */
static G_NORETURN void be_agent(const char *url, const char *folder, unsigned number)
{
    SenderOptions options = options_for(url, folder);
    for (Sender *sender = sender_new(&options, NULL);; number++, g_usleep(500)) {
        submit(sender, number, number % 2 ? 30 : 0);
        dprintf(STDOUT_FILENO, "%u\n", number);
    }
}

static void run_agent_and_kill_it(const Scene *scene, unsigned first, GRand *random, GString *promised)
{
    g_autofree char *number = g_strdup_printf("%u", first);
    const char *argv[] = {"/proc/self/exe", scene->mock->url, scene->options.spool_dir, number, NULL};
    GPid pid = 0;
    scoped_fd output = -1;
    assert_true(g_spawn_async_with_pipes(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL,
                                         &output, NULL, NULL));
    char byte = 0;
    for (bool is_first = true; read(output, &byte, 1) == 1; is_first = false) {
        g_string_append_c(promised, byte);
        if (is_first) {
            g_usleep(g_rand_int_range(random, 0, 20000));
            kill(pid, SIGKILL);
        }
    }
    waitpid(pid, NULL, 0);
}

static void an_agent_killed_at_any_instant_loses_and_doubles_nothing(void **state)
{
    Scene *scene = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) promised = g_string_new(NULL);

    for (unsigned round = 1; round <= 20; round++)
        run_agent_and_kill_it(scene, round * 100000, random, promised);
    Sender *heir = start(scene);
    await_empty(heir);
    figures(sender_close(heir, 0));
    g_autoptr(GHashTable) stored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH_POINTER (Batch, batch, scene->mock->batches) {
        assert_true(g_hash_table_add(stored, g_strdup_printf("%u", number_of(batch))));
        assert_whole(batch, scene->mock->rows, 30);
    }
    g_auto(GStrv) numbers = g_strsplit(g_strchomp(promised->str), "\n", -1);
    assert_true(g_strv_length(numbers) >= 20);
    for (char **number = numbers; *number; number++)
        assert_true(g_hash_table_contains(stored, *number));
    assert_int_equal(count_spooled(scene, "*"), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    if (argc == 4)
        be_agent(argv[1], argv[2], g_ascii_strtoull(argv[3], NULL, 10));
    const struct CMUnitTest tests[] = {
        TEST(each_stack_goes_once_and_every_byte_is_counted),
        TEST(no_failure_loses_or_doubles_a_batch),
        TEST(waits_double_and_last_as_long_as_the_collector_asks),
        TEST(a_rejected_batch_is_dropped_and_the_next_is_whole),
        TEST(a_wrong_token_costs_a_batch_only_after_a_day),
        TEST(a_batch_that_chokes_the_collector_lets_the_others_by),
        TEST(a_full_spool_drops_the_oldest_without_details_first),
        TEST(a_long_spool_keeps_its_times_when_the_clock_is_set),
        TEST(damaged_files_are_counted_and_files_are_private),
        TEST(an_agent_takes_over_only_what_the_dead_left_for_its_url),
        TEST(a_full_disk_loses_nothing_while_the_collector_answers),
        TEST(what_the_collector_holds_is_asked_for_and_left_out),
        TEST(a_batch_that_brings_nothing_new_needs_no_second_list),
        TEST(an_idle_sender_sleeps_and_keeps_out_of_the_way),
        TEST(bad_options_are_refused_with_the_cause),
        TEST(a_spool_of_format_1_opens),
        TEST(an_agent_killed_at_any_instant_loses_and_doubles_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

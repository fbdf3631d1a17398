#include "fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    NOBODY = 65534
};

static void assert_refused(const char *path, const char *cause)
{
    GError *error = NULL;
    assert_null(profile_output_open(path, &error));
    assert_holds(error ? error->message : NULL, "-o");
    assert_error(&error, cause);
}

static void assert_file_holds(const char *path, const char *expected)
{
    g_autofree char *contents = NULL;
    assert_true(g_file_get_contents(path, &contents, NULL, NULL));
    assert_string_equal(contents, expected);
}

static void the_old_file_stays_until_the_commit_and_nothing_else_is_left(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    assert_true(g_file_set_contents(PROFILE_PATH, "old", -1, NULL));
    g_autoptr(ProfileOutput) output = profile_output_open(PROFILE_PATH, NULL);
    assert_file_holds(PROFILE_PATH, "old");
    assert_int_equal(folder_entries("."), 1);
    assert_true(profile_output_commit(output, draft, NULL));
    assert_file_holds(PROFILE_PATH, "SQLite format 3");
    assert_int_equal(folder_entries("."), 1);
}

static void a_write_that_fails_halfway_keeps_the_old_file(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    assert_true(g_file_set_contents(PROFILE_PATH, "old", -1, NULL));
    g_autoptr(ProfileOutput) output = profile_output_open(PROFILE_PATH, NULL);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, usual.rlim_max});
    GError *error = NULL;
    bool committed = profile_output_commit(output, draft, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(committed);
    assert_error(&error, "cannot write " PROFILE_PATH);
    assert_file_holds(PROFILE_PATH, "old");
    assert_int_equal(folder_entries("."), 1);
}

static void a_change_of_directory_does_not_move_the_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(ProfileOutput) output = profile_output_open(PROFILE_PATH, NULL);
    assert_int_equal(mkdir("sub", 0700) || chdir("sub"), 0);
    assert_true(profile_output_commit(output, draft, NULL));
    assert_file_holds("../" PROFILE_PATH, "SQLite format 3");
}

static void paths_that_cannot_take_a_profile_are_refused_at_once(G_GNUC_UNUSED void **state)
{
    g_autofree char *long_name = g_strnfill(300, 'x');
    assert_int_equal(symlink("nowhere", "dangling") || mkfifo("unread", 0600), 0);
    assert_refused(".", "it is a folder");
    assert_refused("", "empty");
    assert_refused("missing/a.sonde", "there is no folder missing");
    assert_refused("missing/", "there is no folder missing");
    assert_refused("dangling", "leads nowhere");
    assert_refused("unread", "nothing reads");
    assert_refused(long_name, "too long");
    assert_int_equal(folder_entries("."), 2);
}

static void an_unwritable_folder_or_file_is_refused(G_GNUC_UNUSED void **state)
{
    assert_true(g_file_set_contents("kept", "old", -1, NULL));
    assert_int_equal(chmod(".", 0777) || chmod("kept", 0444) || mkdir("closed", 0555), 0);
    bool root = geteuid() == 0;
    if (root && seteuid(NOBODY) != 0)
        skip();
    GError *folder_error = NULL;
    GError *file_error = NULL;
    profile_output_free(profile_output_open("closed/a.sonde", &folder_error));
    profile_output_free(profile_output_open("kept", &file_error));
    assert_int_equal(root ? seteuid(0) : 0, 0);
    assert_error(&folder_error, "Permission denied");
    assert_error(&file_error, "Permission denied");
}

static void a_link_is_followed_and_kept(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    assert_true(g_file_set_contents("real.sonde", "old", -1, NULL));
    assert_int_equal(symlink("real.sonde", "link"), 0);
    draft_save(draft, "link");
    assert_true(g_file_test("link", G_FILE_TEST_IS_SYMLINK));
    assert_file_holds("real.sonde", "SQLite format 3");
}

static gpointer pipe_drain(gpointer fd)
{
    char bytes[4096];
    size_t total = 0;
    for (ssize_t got; (got = read(*(int *)fd, bytes, sizeof bytes)) > 0;)
        total += (size_t)got;
    return GSIZE_TO_POINTER(total);
}

/* A pipe of our own stands for /dev/null, which a fault here would destroy. */
static void a_special_file_is_written_in_place_and_can_still_be_reported(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    draft_set_integer(draft, "pid", 42);
    draft_save(draft, PROFILE_PATH);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int fd = open("pipe", O_RDONLY | O_NONBLOCK);
    ProfileOutput *output = profile_output_open("pipe", NULL);
    fcntl(fd, F_SETFL, 0);
    GThread *reader = g_thread_new(NULL, pipe_drain, &fd);
    assert_true(profile_output_commit(output, draft, NULL));
    g_autoptr(Profile) profile = profile_output_read(output, NULL);
    profile_output_free(output);

    struct stat entry;
    assert_int_equal(stat(PROFILE_PATH, &entry), 0);
    assert_int_equal(GPOINTER_TO_SIZE(g_thread_join(reader)), entry.st_size);
    close(fd);
    assert_true(stat("pipe", &entry) == 0 && S_ISFIFO(entry.st_mode));
    g_autoptr(Query) query = profile_query(profile, "SELECT value FROM run");
    assert_true(profile_next_row(profile, query));
    assert_int_equal(sqlite3_column_int(query, 0), 42);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(the_old_file_stays_until_the_commit_and_nothing_else_is_left),
        FOLDER_TEST(a_write_that_fails_halfway_keeps_the_old_file),
        FOLDER_TEST(a_change_of_directory_does_not_move_the_profile),
        FOLDER_TEST(paths_that_cannot_take_a_profile_are_refused_at_once),
        FOLDER_TEST(an_unwritable_folder_or_file_is_refused),
        FOLDER_TEST(a_link_is_followed_and_kept),
        FOLDER_TEST(a_special_file_is_written_in_place_and_can_still_be_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A damaged profile gives a result, or one line and status 2. `make fuzz` tries far more, under sanitizers. */
#include "fuzz/profile_damage.h"
#include "fuzz/profile_readings.h"
#include "support/run.h"

#define DAMAGED "damaged.sonde"
#define MERGE "merge -o /dev/null " DAMAGED " " DAMAGED
#define COUNTED "format-3-counted"

enum {
    SCRIPT_WORDS = 12
};

static char *path_of(const char *name)
{
    g_autofree char *folder = g_path_get_dirname(OLD_PROFILE);
    return g_strdup_printf("%s/%s.sonde", folder, name);
}

static GBytes *contents_of(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return g_mapped_file_get_bytes(file);
}

static void save(GBytes *image)
{
    assert_true(g_file_set_contents_full(DAMAGED, g_bytes_get_data(image, NULL), (gssize)g_bytes_get_size(image),
                                         G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static void save_after_sql(const char *name, const char *sql)
{
    g_autofree char *path = path_of(name);
    g_autoptr(GBytes) image = contents_of(path);
    save(image);
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(DAMAGED, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

/* Returns whether there was a result. */
static bool read_to_the_end(unsigned reading, const char *whole_path, const char *damage)
{
    g_auto(GStrv) arguments = reading_arguments(reading, DAMAGED, whole_path, ".");
    g_autoptr(GString) line = g_string_new("sonde");
    for (char **argument = arguments; *argument; argument++) {
        g_autofree char *quoted = g_shell_quote(*argument);
        g_string_append_printf(line, " %s", quoted);
    }
    g_autoptr(Run) run = run_command("%s", line->str);
    if (run->status > 2 || strstr(run->errors, "CRITICAL") || (run->status == 2 && !strstr(run->errors, "sonde: ")))
        run_fail(run, "it ended badly after:\n%s", damage);
    return run->status != 2;
}

static void every_reading_ends_well_after_random_damage(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"format-2", COUNTED, "format-4-flow"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned results = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = path_of(names[i]);
        g_autoptr(GBytes) whole = contents_of(path);
        for (unsigned reading = 0; reading < G_N_ELEMENTS(readings); reading++) {
            uint32_t script[SCRIPT_WORDS];
            for (size_t word = 0; word < SCRIPT_WORDS; word++)
                script[word] = g_rand_int(random);
            g_autoptr(GString) log = g_string_new(NULL);
            g_autoptr(GBytes) damaged =
                profile_damage(whole, whole, (Reader){.bytes = (uint8_t *)script, .left = sizeof script}, log);
            save(damaged);
            results += read_to_the_end(reading, path, log->str);
        }
    }
    assert_true(results >= G_N_ELEMENTS(readings) / 2);
}

static void rows_that_no_run_could_give_are_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"UPDATE run SET value = 'count' WHERE key = 'mode'", "metrics " DAMAGED, "tables of its mode"},
        {"UPDATE run SET value = 'flow' WHERE key = 'mode'", MERGE, "tables of its mode"},
        {"UPDATE _samples SET weight_ns = 1 << 61", MERGE, "impossible number"},
        {"UPDATE _samples SET weight_ns = 3 << 60 WHERE rowid = 1", MERGE, "over 146 years"},
        {"WITH n (i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 1000) INSERT INTO run SELECT i, i FROM n",
         MERGE, "too many keys"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        save_after_sql("format-2", cases[i][0]);
        g_autoptr(Run) run = run_command("sonde %s", cases[i][1]);
        assert_status(run, 2);
        assert_says_one_line(run, cases[i][2]);
    }
}

/* The first is GLib's allocation, and the second SQLite's. */
static void a_lack_of_memory_is_an_error_and_no_abort(G_GNUC_UNUSED void **state)
{
    static const char *const lines[] = {"report " DAMAGED " --contexts", "sql " DAMAGED " 'SELECT randomblob(9e8)'"};
    save_after_sql(COUNTED, "UPDATE _chunks SET size = 1e9, bytes = zeroblob(1e6) WHERE kind = 1");
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(Run) run = run_command("prlimit --as=200000000 sonde %s", lines[i]);
        assert_status(run, 2);
        assert_says_one_line(run, "out of memory");
    }
}

/* Each line is given a spelling of its own for one large file. */
static void source_text_takes_bounded_memory(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = g_strnfill(16 << 20, 'x');
    assert_true(g_file_set_contents_full("large.c", text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
    save_after_sql(COUNTED, "WITH n (i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 100) INSERT INTO _names"
                            " SELECT 100000 + i, '.' || printf('%.*c', i, '/') || 'large.c' FROM n;"
                            "INSERT INTO _lines SELECT id, 1, NULL, id, 9, 1 FROM _names WHERE id > 100000");
    g_autoptr(Run) run = run_command("prlimit --as=400000000 sonde report " DAMAGED " --source --limit 0");
    assert_status(run, 0);
    assert_non_null(strstr(run->output, "/large.c\n"));
    assert_non_null(strstr(run->output, "/large.c can't be read here"));
}

static void a_duration_of_many_parts_takes_little_memory(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) duration = g_string_new(NULL);
    while (duration->len < 100000)
        g_string_append(duration, "1d");
    g_autoptr(Run) run =
        run_command("prlimit --as=200000000 sonde diagnose --within main --slower-than %s -- true", duration->str);
    assert_status(run, 125);
    assert_says_one_line(run, "out of range");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reading_ends_well_after_random_damage),
        cmocka_unit_test(rows_that_no_run_could_give_are_refused),
        cmocka_unit_test(a_lack_of_memory_is_an_error_and_no_abort),
        cmocka_unit_test(source_text_takes_bounded_memory),
        cmocka_unit_test(a_duration_of_many_parts_takes_little_memory),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}

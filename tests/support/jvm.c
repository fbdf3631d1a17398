#include "support/jvm.h"

#include <stdio.h>

int jvm_suite_run(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
    const char *jdk = g_getenv("SONDE_TEST_JDK");
    if (jdk) {
        g_autofree char *java = g_build_filename(jdk, "bin", "java", NULL);
        if (!g_path_is_absolute(java) || !g_file_test(java, G_FILE_TEST_IS_EXECUTABLE)) {
            fprintf(stderr, "SONDE_TEST_JDK must be the absolute path of a folder that holds bin/java\n");
            return EXIT_FAILURE;
        }
        g_autofree char *path = g_strconcat(jdk, "/bin:", g_getenv("PATH"), NULL);
        g_setenv("PATH", path, true);
    }
    static const char *const settings[] = {"JAVA_HOME", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_unsetenv(settings[i]);
    g_setenv("CLASSPATH", DEMO_JAR, true);
    return suite_run_keeping_runs(tests, count, argc, argv);
}

int jdk_version(void)
{
    /* It says "1.8.0_472-b08" or "17.0.2+8", in quotes. */
    const char *version = strchr(jvm_alone("java -fullversion")->errors, '"');
    assert_non_null(version);
    return (int)strtol(version + (g_str_has_prefix(version, "\"1.") ? 3 : 1), NULL, 10);
}

void need_jdk(int version, const char *what_for)
{
    static char reason[200];
    snprintf(reason, sizeof reason, "%s: needs JDK %d, and this is %d", what_for, version, jdk_version());
    if (jdk_version() < version)
        test_skip(reason);
}

void generate_odd_classes(void)
{
    jvm_alone("java -cp " JVM_DIR "/generator.jar:" ASM_JAR " generator.Main");
}

static Run *kept_run(const char *line)
{
    static GHashTable *runs;
    runs = runs ?: g_hash_table_new(g_str_hash, g_str_equal);
    Run *run = g_hash_table_lookup(runs, line);
    if (!run) {
        run = run_command("%s", line);
        g_hash_table_insert(runs, g_strdup(line), run);
    }
    assert_status(run, 0);
    return run;
}

const Run *jvm_alone(const char *command)
{
    return kept_run(command);
}

void assert_sonde_is_unseen(const Run *run)
{
    assert_no_row(run, "functions WHERE function GLOB '*Sonde*' OR function GLOB '*transformedByAgent*'");
    if (g_regex_match_simple("Picked up|VM warning|\\[(warning|error) *\\]", run->errors, 0, 0))
        run_fail(run, "the JVM complained");
}

const Run *jvm_count(const char *options, const char *command)
{
    g_autofree char *line = g_strdup_printf(COUNT " %s -- %s", options, command);
    Run *run = kept_run(line);
    if (!run->reader) {
        run_unpack_profile(run);
        assert_tables_agree(run);
        assert_sonde_is_unseen(run);
    }
    return run;
}

const Run *jvm_count_and_compare(const char *options, const char *command)
{
    const Run *alone = jvm_alone(command);
    const Run *run = jvm_count(options, command);
    assert_same_behaviour(run, alone);
    return run;
}

void assert_calls_as_printed(const Run *run)
{
    g_auto(GStrv) functions = run_truth_names(run, "calls");
    if (!*functions)
        run_fail(run, "the program printed no calls");
    for (char **function = functions; *function; function++)
        assert_exact_calls(run, *function, run_truth(run, "calls", *function));
}

void assert_edges(const Run *run, const char *caller, const char *callee, double count)
{
    assert_query_between(run, count, count,
                         "SELECT total(count) FROM " EDGES " WHERE caller GLOB %Q AND callee GLOB %Q", caller, callee);
}

char *lines_matching(const char *text, const char *regex)
{
    g_autoptr(GRegex) pattern = g_regex_new(regex, 0, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *matching = g_string_new("");
    for (char **line = lines; *line; line++)
        if (g_regex_match(pattern, *line, 0, NULL))
            g_string_append_printf(matching, "%s\n", *line);
    return g_string_free(matching, false);
}

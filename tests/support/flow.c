#include "support/flow.h"

#define SOURCES_DIR PROGRAM_SOURCES_DIR "/flow"

static void assert_flow_tables_agree(const Run *run)
{
    assert_query_text(run, "^flow$", "SELECT value FROM run WHERE key = 'mode'");
    assert_some_row(run, "blocks");
    assert_no_row(run, "loops WHERE parent >= id OR share NOT BETWEEN 0 AND 1 OR most_iterations > iterations");
    assert_no_row(run, "loops WHERE (clause NOT NULL) != (verdict IN ('parallel', 'reduction'))");
    assert_no_row(run, "loops WHERE rank AND clause IS NULL");
    assert_no_row(run, "loops WHERE verdict != 'unknown' AND ifnull(reason, '') NOT LIKE '%%in this run%%'");
    assert_no_row(run, "dependences d LEFT JOIN loops l ON l.id = loop WHERE l.id IS NULL OR d.count < 1"
                       " OR blocking AND verdict IN ('parallel', 'reduction')");
}

Run *flow_run(const char *options, const char *command, int status)
{
    Run *run = run_command(FLOW " %s -- %s", options, command);
    assert_status(run, status);
    run_unpack_profile(run);
    assert_run_value(run, "exit_status", status);
    assert_flow_tables_agree(run);
    return run;
}

Run *flow_and_compare(const char *command, int status)
{
    g_autoptr(Run) native = run_command("%s", command);
    if (native->status != status)
        run_fail(native, "expected status %d of the native run", status);
    Run *run = flow_run("", command, status);
    assert_same_behaviour(run, native);
    return run;
}

const Run *flow_shared(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    static GData *runs;
    if (!g_datalist_get_data(&runs, command))
        g_datalist_set_data(&runs, command, flow_and_compare(command, 0));
    return g_datalist_get_data(&runs, command);
}

static void add_marks(GArray *marks, const char *file, const char *kind)
{
    g_autofree char *path = g_build_filename(SOURCES_DIR, file, NULL);
    g_autofree char *prefix = g_strdup_printf(" %s: ", kind);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        char *word = strstr(lines[i], prefix);
        if (!word)
            continue;
        word = g_strdelimit(word + strlen(prefix), " ", '\0');
        g_array_append_vals(marks, &(Mark){g_intern_string(file), i + 1, g_intern_string(word)}, 1);
    }
}

GArray *marks_read(const char *file_glob, const char *kind)
{
    GArray *marks = g_array_new(false, false, sizeof(Mark));
    g_autoptr(GDir) folder = g_dir_open(SOURCES_DIR, 0, NULL);
    for (const char *file; (file = g_dir_read_name(folder));)
        if (g_pattern_match_simple(file_glob, file))
            add_marks(marks, file, kind);
    return marks;
}

static const Mark *mark_find(const char *word)
{
    static GArray *marks;
    marks = marks ?: marks_read("*", "mark");
    for (unsigned i = 0; i < marks->len; i++)
        if (g_str_equal(g_array_index(marks, Mark, i).word, word))
            return &g_array_index(marks, Mark, i);
    test_fail("no line is marked %s", word);
}

int line_of(const char *mark)
{
    return mark_find(mark)->line;
}

int loop_of(const Run *run, const char *mark)
{
    const Mark *found = mark_find(mark);
    double id = query_number(run, "SELECT min(id) FROM loops WHERE file LIKE '%%%q' AND line = %d HAVING count(*) = 1",
                             found->file, found->line);
    if (!(id >= 0))
        run_fail(run, "expected one loop at %s:%d (%s)", found->file, found->line, mark);
    return (int)id;
}

/* A failure shows all of the loop's rows in that table. */
static void assert_loop_has_row(const Run *run, const char *mark, const char *rows, const char *format,
                                va_list arguments)
{
    char condition[512];
    sqlite3_vsnprintf(sizeof condition, condition, format, arguments);
    int loop = loop_of(run, mark);
    if (query_number(run, "SELECT count(*) FROM %s = %d AND (%s)", rows, loop, condition) > 0)
        return;
    test_fail("%s, line %d: %sexpected %s\namong %s = %d in %s:\n%s", mark, line_of(mark),
              query_lines(run, "SELECT verdict, reason FROM loops WHERE id = %d", loop), condition, rows, loop,
              run->profile_path, query_lines(run, "SELECT * FROM %s = %d", rows, loop));
}

void assert_loop(const Run *run, const char *mark, const char *condition, ...)
{
    va_list arguments;
    va_start(arguments, condition);
    assert_loop_has_row(run, mark, "loops WHERE id", condition, arguments);
    va_end(arguments);
}

void assert_dependence(const Run *run, const char *mark, const char *condition, ...)
{
    va_list arguments;
    va_start(arguments, condition);
    assert_loop_has_row(run, mark, "dependences WHERE loop", condition, arguments);
    va_end(arguments);
}

void assert_variable(const Run *run, const char *mark, const char *condition, ...)
{
    va_list arguments;
    va_start(arguments, condition);
    assert_loop_has_row(run, mark, "loop_variables WHERE loop", condition, arguments);
    va_end(arguments);
}

void assert_parallel(const Run *run, const char *mark)
{
    assert_loop(run, mark, "verdict = 'parallel' AND clause LIKE 'parallel for%%'");
    assert_no_row(run, "dependences WHERE loop = %d", loop_of(run, mark));
}

void assert_reduction(const Run *run, const char *mark, const char *operation)
{
    assert_loop(run, mark, "verdict = 'reduction' AND clause LIKE '%%reduction(%%'");
    assert_variable(run, mark, "role = 'reduction' AND operation = %Q", operation);
    assert_dependence(run, mark, "kind = 'RAW' AND NOT blocking");
}

void assert_serial(const Run *run, const char *mark)
{
    assert_loop(run, mark, "verdict = 'serial'");
    assert_dependence(run, mark, "blocking");
}

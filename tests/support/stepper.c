#include "support/stepper.h"

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GStrv split_matching(const char *text, const char *regex)
{
    g_autofree char *matching = lines_matching(text, regex);
    return g_strsplit(g_strchomp(matching), "\n", -1);
}

static char *sort_matching(const char *text, const char *regex)
{
    g_auto(GStrv) lines = split_matching(text, regex);
    qsort(lines, g_strv_length(lines), sizeof *lines, compare_texts);
    return g_strjoinv("\n", lines);
}

/* The query gives lines in the stepper's form. */
static void assert_lines_as_stepped(const Run *run, const Run *stepped, const char *regex, const char *query)
{
    g_autofree char *expected = sort_matching(stepped->errors, regex);
    if (!*expected)
        run_fail(stepped, "the stepper saw nothing like /%s/", regex);
    g_autofree char *rows = query_lines(run, "%s", query);
    g_autofree char *counted = sort_matching(rows, regex);
    assert_same_lines(run, counted, expected);
}

void assert_calls_as_stepped(const Run *run, const Run *stepped, const char *methods)
{
    g_autofree char *regex = g_strdup_printf("^calls (%s)", methods);
    assert_lines_as_stepped(run, stepped, regex, "SELECT 'calls', function, sum(calls) FROM functions GROUP BY 2");
}

void assert_instructions_as_stepped(const Run *run, const Run *stepped, const char *methods)
{
    g_autofree char *regex = g_strdup_printf("^instructions (%s)", methods);
    assert_lines_as_stepped(run, stepped, regex,
                            "SELECT 'instructions', function, sum(self_instructions) FROM functions GROUP BY 2");
}

void assert_edges_as_stepped(const Run *run, const Run *stepped, const char *callers, const char *callees)
{
    g_autofree char *regex = g_strdup_printf("^edge (%s)\\S* \\d+ (%s)", callers, callees);
    assert_lines_as_stepped(run, stepped, regex,
                            "SELECT 'edge', caller, site, callee, sum(count) FROM " EDGES " GROUP BY 2, 3, 4");
}

/* Adds up the blocks of one method over `steps`, the stepper's lines for it, and writes the sums in the same form. */
static char *spread_blocks(const Run *run, const char *method, GStrv steps)
{
    size_t length = g_strv_length(steps);
    g_autofree long *offsets = g_new0(long, length);
    g_autofree long *counts = g_new0(long, length);
    for (size_t i = 0; i < length; i++)
        offsets[i] = strtol(steps[i] + strlen("offset ") + strlen(method), NULL, 10);

    g_autofree char *blocks = query_lines(
        run, "SELECT offset, instructions, sum(count) FROM blocks WHERE function = %Q GROUP BY 1, 2 ORDER BY 1",
        method);
    size_t first = 0;
    for (char *next = blocks; *next; next++) {
        long offset = strtol(next, &next, 10);
        size_t instructions = strtoul(next, &next, 10);
        long count = strtol(next, &next, 10);
        while (first < length && offsets[first] != offset)
            first++;
        if (first + instructions > length)
            run_fail(run, "the block at %ld of %s holds a bytecode that never ran", offset, method);
        for (size_t i = first; i < first + instructions; i++)
            counts[i] += count;
    }

    GString *lines = g_string_new("");
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(lines, "offset %s %ld %ld\n", method, offsets[i], counts[i]);
    return g_string_free(lines, false);
}

void assert_blocks_as_stepped(const Run *run, const Run *stepped, const char *methods)
{
    g_autofree char *regex = g_strdup_printf("^offset (%s)", methods);
    g_autofree char *all_steps = lines_matching(stepped->errors, regex);
    if (!*all_steps)
        run_fail(stepped, "the stepper saw nothing like /%s/", regex);
    for (const char *next = all_steps; *next;) {
        g_autofree char *method = g_strndup(next + strlen("offset "), strcspn(next + strlen("offset "), " "));
        g_autofree char *is_its_step = g_strdup_printf("^offset \\Q%s\\E ", method);
        g_auto(GStrv) steps = split_matching(next, is_its_step);
        g_autofree char *counted = spread_blocks(run, method, steps);
        g_autofree char *expected = lines_matching(next, is_its_step);
        assert_same_lines(run, counted, expected);
        next += strlen(expected);
    }
}

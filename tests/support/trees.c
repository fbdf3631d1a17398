#include "support/trees.h"

static GStrv lines_of(char *text)
{
    GStrv lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_free(text);
    return lines;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Frees the list. */
static char *join_sorted(GPtrArray *texts)
{
    g_ptr_array_sort(texts, compare_texts);
    g_ptr_array_add(texts, NULL);
    g_auto(GStrv) list = (GStrv)g_ptr_array_free(texts, false);
    return g_strjoinv(" ", list);
}

/* Adds the text of each context that meets the condition, or that of its children if it has no label. */
static void describe_contexts(const Run *run, const char *label, const char *condition, GPtrArray *texts)
{
    g_auto(GStrv) rows = lines_of(query_lines(run,
                                              "SELECT c.id, ifnull(%s || '=' || c.calls, '')"
                                              " FROM contexts c JOIN functions f ON f.id = c.function_id WHERE %s",
                                              label, condition));
    for (char **row = rows; *row; row++) {
        char *text = NULL;
        long id = strtol(*row, &text, 10);
        GPtrArray *children = *g_strstrip(text) ? g_ptr_array_new() : texts;
        g_autofree char *is_child = g_strdup_printf("parent = %ld", id);
        describe_contexts(run, label, is_child, children);
        g_auto(GStrv) folded = lines_of(query_lines(
            run,
            "SELECT '^' || %s || '=' || count AS edge FROM calls CROSS JOIN contexts c ON c.id = callee_context"
            " JOIN functions f ON f.id = c.function_id WHERE context = %ld AND folded AND count > 0 AND edge NOT NULL",
            label, id));
        for (char **edge = folded; *edge; edge++)
            g_ptr_array_add(children, g_strdup(*edge));
        if (children == texts)
            continue;
        g_autofree char *inside = join_sorted(children);
        g_ptr_array_add(texts, *inside ? g_strdup_printf("%s(%s)", text, inside) : g_strdup(text));
    }
}

void assert_labelled_tree(const Run *run, const char *label, const char *expected)
{
    g_autofree char *is_top = g_strdup_printf("%s = '%.*s'", label, (int)strcspn(expected, "="), expected);
    GPtrArray *texts = g_ptr_array_new();
    describe_contexts(run, label, is_top, texts);
    g_autofree char *tree = join_sorted(texts);
    assert_same_lines(run, tree, expected);
}

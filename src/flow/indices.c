#include "flow/indices.h"

#include "flow/temporaries.h"
#include "report/source_text.h"

static void lines_free(void *lines)
{
    if (lines)
        g_ptr_array_unref(lines);
}

static const GPtrArray *lines_of(GHashTable *files, const char *path)
{
    if (!g_hash_table_contains(files, path))
        g_hash_table_insert(files, (void *)path, source_text_read(path));
    return g_hash_table_lookup(files, path);
}

/* The heading is the last on its line that starts by the column of the loop's test. */
static char *index_of(const SourceLoop *loop, const GPtrArray *lines, const GRegex *heading)
{
    const char *line = g_ptr_array_index(lines, loop->point.spot.line - 1);
    char *name = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(heading, line, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        int start;
        g_match_info_fetch_pos(match, 0, &start, NULL);
        if (name && start >= loop->point.column)
            break;
        g_free(name);
        name = g_match_info_fetch(match, 1);
    }
    return name;
}

static bool is_declared_between(const char *name, const GPtrArray *lines, int first_line, int last_line)
{
    g_autofree char *pattern = g_strdup_printf("(\\b(int|long|short|unsigned)|_t)\\b[^;()]*\\b%s\\b", name);
    for (int line = first_line; line <= last_line; line++)
        if (g_regex_match_simple(pattern, g_ptr_array_index(lines, line - 1), G_REGEX_RAW, 0))
            return true;
    return false;
}

static void add_private(const SourceLoop *loop, const char *name, const Names *names)
{
    LoopVariable variable = {{names_format(names, "%s", name), .is_in_source = true}, .role = ROLE_PRIVATE};
    g_array_append_val(loop->judgement.variables, variable);
}

static void add_to_outer_loops(const SourceLoop *inner, const char *name, const GPtrArray *lines, const Names *names)
{
    const MachineLoop *copy = g_ptr_array_index(inner->copies, 0);
    const PlannedLoop *planned = plan_loops(copy->routine->plan);
    for (int index = planned[copy->index].parent; index >= 0; index = planned[index].parent) {
        const SourceLoop *outer = copy->routine->loops[index] ? copy->routine->loops[index]->source : NULL;
        if (!outer || outer == inner || outer->point.calls != inner->point.calls || outer->point.spot.line < 1 ||
            g_strcmp0(outer->point.spot.file, inner->point.spot.file) != 0 ||
            is_declared_between(name, lines, outer->point.spot.line, inner->point.spot.line))
            continue;
        add_private(outer, name, names);
    }
}

static bool is_heading(const char *line)
{
    const char *start = line + strspn(line, " ");
    return g_str_has_prefix(start, "for ") || g_str_has_prefix(start, "for(") || !g_ascii_strncasecmp(start, "do ", 3);
}

static void add_temporaries(const SourceLoop *loop, const GPtrArray *lines, const Names *names)
{
    SourceSpot spot = loop->point.spot;
    if (!is_heading(g_ptr_array_index(lines, spot.line - 1)))
        return;
    g_auto(GStrv) temporaries = temporaries_find(lines, spot.line, source_is_fortran(spot.file));
    for (char **name = temporaries; *name; name++)
        add_private(loop, *name, names);
}

void indices_add_private(const GPtrArray *loops, const Names *names)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, lines_free);
    g_autoptr(GRegex) heading = g_regex_new("\\bfor *\\( *([A-Za-z_]\\w*) *=[^=]", G_REGEX_RAW, 0, NULL);
    EACH_POINTER (SourceLoop, loop, loops) {
        SourceSpot spot = loop->point.spot;
        const GPtrArray *lines = spot.file && spot.line > 0 ? lines_of(files, spot.file) : NULL;
        if (!lines || (guint)spot.line > lines->len)
            continue;
        add_temporaries(loop, lines, names);
        g_autofree char *name = index_of(loop, lines, heading);
        if (name)
            add_to_outer_loops(loop, name, lines, names);
    }
}

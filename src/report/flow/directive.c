#include "report/flow/directive.h"

#include <string.h>

static bool is_fortran(const json_t *row)
{
    static const char *const endings[] = {"f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", NULL};
    const char *dot = strrchr(field_text(row, "file", ""), '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(endings, ending);
}

static json_t *directive_of(const json_t *row, const char *clause)
{
    static const char *const spellings[][2] = {
        {"parallel for", "parallel do"}, {"(&:", "(iand:"}, {"(|:", "(ior:"}, {"(^:", "(ieor:"}};
    if (!is_fortran(row))
        return json_sprintf("#pragma omp %s", clause);
    g_autoptr(GString) text = g_string_new(clause);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        g_string_replace(text, spellings[i][0], spellings[i][1], 0);
    return json_sprintf("!$omp %s", text->str);
}

void loops_add_directives(const json_t *loops)
{
    EACH_ROW (loop, loops) {
        const char *clause = field_text(loop, "clause", NULL);
        json_object_set_new(loop, "directive", clause ? directive_of(loop, clause) : json_null());
    }
}

void tasks_add_directives(const json_t *tasks)
{
    EACH_ROW (task, tasks)
        json_object_set_new(task, "directive", directive_of(task, "task"));
}

#include "report/sections.h"
#include "report/words.h"

#include <math.h>

void findings_build(Profile *profile, int limit, json_t *document)
{
    json_t *findings = document_select(profile,
                                       "SELECT d.*, f.module FROM findings d LEFT JOIN functions f"
                                       " ON f.id = d.function_id ORDER BY rank LIMIT %d",
                                       limit_sql(limit));
    json_object_set_new(document, "findings", findings);
    document_set_omitted(document, "findings_omitted", profile, "SELECT count(*) FROM findings", findings);
}

static char *kind_label(const json_t *finding)
{
    const char *kind = field_text(finding, "kind", "");
    if (g_str_equal(kind, "cpu"))
        return g_strdup("CPU");
    char *label = text_printable(kind);
    label[0] = g_ascii_toupper(label[0]);
    return label;
}

static void write_explanation(const char *explanation, int indent, GString *out)
{
    g_auto(GStrv) lines = g_strsplit(explanation, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!**line)
            continue;
        if (line == lines)
            g_string_append(out, ": ");
        else
            g_string_append_printf(out, "\n%*s", indent, "");
        append_printable(out, *line);
    }
    g_string_append_c(out, '\n');
}

static void write_finding(const json_t *finding, int rank_width, GString *out)
{
    g_autofree char *kind = kind_label(finding);
    g_autofree char *name = name_fit(field_text(finding, "function", "the program"), NAME_WIDTH_IN_LINE);
    size_t line_start = out->len;
    g_string_append_printf(out, "%*" G_GUINT64_FORMAT ". %-5s ", rank_width, field_count(finding, "rank"), kind);
    int indent = (int)(out->len - line_start);
    g_string_append_printf(out, "%s takes %s", name, text_percent(field_number(finding, "share")).text);
    double error_points = field_number(finding, "share_error") * 100;
    if (!isnan(error_points))
        g_string_append_printf(out, " ±%.*f", error_points < 0.95 ? 1 : 0, error_points);
    write_explanation(field_text(finding, "explanation", ""), indent, out);
}

static void write_no_findings(const json_t *document, GString *out)
{
    double threshold = field_number(document_run(document), "threshold");
    if (document_conclusion_is(document, "too_short"))
        g_string_append(out, "The run was too short to conclude anything. Give the program more work: a second or "
                             "more of CPU time.\n");
    else if (isnan(threshold))
        g_string_append(out, "There is no bottleneck.\n");
    else
        g_string_append_printf(out, "There is no bottleneck: no function explains %g%% or more of the CPU time.\n",
                               threshold * 100);
}

void findings_write(const json_t *document, GString *out)
{
    const json_t *findings = json_object_get(document, "findings");
    size_t count = json_array_size(findings);
    for (size_t i = 0; i < count; i++)
        write_finding(json_array_get(findings, i), count < 10 ? 1 : 2, out);
    append_omitted(out, document, "findings_omitted", "finding", "findings");
    if (count == 0)
        write_no_findings(document, out);

    if (count > 0)
        append_break(out);
    g_auto(GStrv) notes = g_strsplit(field_text(document_run(document), "conclusion_note", ""), "\n", -1);
    for (char **note = notes; *note; note++) {
        append_printable(out, *note);
        g_string_append_c(out, '\n');
    }
    if (count > 0)
        g_string_append(out, "Shares are of sampled CPU time; ± gives a 95% interval, in points.\n");
}

#include "report/words.h"

#include "report/sections.h"

#include <math.h>
#include <string.h>

enum {
    NAMES_LISTED = 4,
    LISTED_NAME_WIDTH = 40,
    FILE_WIDTH = 32,
};

char *field_name(const json_t *row, const char *key, size_t width)
{
    const char *name = field_text(row, key, NULL);
    return name ? name_fit(name, width) : NULL;
}

char *source_fit(const char *path, uint64_t line)
{
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *file = name_fit(base, FILE_WIDTH);
    return line ? g_strdup_printf("%s:%" G_GUINT64_FORMAT, file, line) : g_steal_pointer(&file);
}

char *field_source(const json_t *row)
{
    const char *path = field_text(row, "file", NULL);
    return path ? source_fit(path, field_count(row, "line")) : NULL;
}

ShortText field_calls(const json_t *row)
{
    ShortText calls = {""};
    if (json_is_number(json_object_get(row, "calls")))
        g_snprintf(calls.text, sizeof calls.text, "%s%s%s", field_count(row, "exact") ? "" : "~",
                   text_count(field_count(row, "calls")).text, field_count(row, "inlined_too") ? "+" : "");
    return calls;
}

void append_printable(GString *out, const char *foreign)
{
    g_autofree char *printable = text_printable(foreign);
    g_string_append(out, printable);
}

void append_names(GString *out, const json_t *rows, const char *key)
{
    size_t count = json_array_size(rows);
    for (size_t i = 0; i < MIN(count, NAMES_LISTED); i++) {
        g_autofree char *name = name_fit(field_text(json_array_get(rows, i), key, "?"), LISTED_NAME_WIDTH);
        g_string_append_printf(out, "%s%s", i > 0 ? ", " : "", name);
    }
    if (count > NAMES_LISTED)
        g_string_append_printf(out, " and %s more", text_count(count - NAMES_LISTED).text);
}

void append_counted(GString *out, uint64_t count, const char *one, const char *many)
{
    g_string_append_printf(out, "%s %s", text_count(count).text, count == 1 ? one : many);
}

void append_instructions(GString *out, uint64_t count, bool are_bytecodes)
{
    append_counted(out, count, are_bytecodes ? "bytecode" : "instruction", instructions_word(are_bytecodes));
}

void append_calls_legend(GString *out, const json_t *rows)
{
    double least_coverage = NAN;
    bool scaled = false;
    bool partial = false;
    EACH_ROW (row, rows) {
        partial |= field_count(row, "inlined_too") > 0;
        if (field_number(row, "exact") == 0) {
            scaled = true;
            least_coverage = fmin(least_coverage, field_number(row, "coverage"));
        }
    }
    if (scaled) {
        g_string_append(out, "~ on a count: an estimate, scaled up from the part of the run that was probed");
        if (least_coverage < 1)
            g_string_append_printf(out, " (%s at the least)", text_percent(least_coverage).text);
        g_string_append(out, ".\n");
    }
    if (partial)
        g_string_append(out, "+ on a count: partial. The function is also inlined, and no probe sees those calls.\n");
}

void append_no_samples(GString *out)
{
    g_string_append(out, "No sample found the program running: it hardly used the CPU. Give it more work.\n");
}

void append_no_instructions(GString *out)
{
    g_string_append(out, "No instructions were counted: the program ended before it began.\n");
}

void append_no_lines(GString *out)
{
    g_string_append(out,
                    "None of the measured code has line information. Build with -g, or add it with sonde symbolize.\n");
}

void append_share_basis(GString *out, const json_t *document)
{
    if (document_has_instructions(document))
        g_string_append_printf(out, "Shares are of all %s.", instructions_word(document_is_bytecode(document)));
    else
        g_string_append_printf(out, "Shares are estimates, of %s of %sCPU time.",
                               text_duration(document_sampled_ns(document)).text,
                               document_mode_is(document, "watch") ? "" : "sampled ");
}

void append_break(GString *out)
{
    if (!g_str_has_suffix(out->str, "\n\n"))
        g_string_append_c(out, '\n');
}

void append_omitted(GString *out, const json_t *document, const char *key, const char *one, const char *many)
{
    uint64_t omitted = field_count(document, key);
    if (omitted > 0)
        g_string_append_printf(out, "… and %s more %s (sonde report --limit 0 shows all)\n", text_count(omitted).text,
                               omitted == 1 ? one : many);
}

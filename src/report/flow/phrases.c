#include "report/flow/phrases.h"

#include <math.h>

enum {
    FUNCTION_WIDTH = 40,
    SPEEDUP_COLUMNS = 3,
};

char *place_text(const json_t *row)
{
    g_autofree char *function = name_fit(field_text(row, "function", "?"), FUNCTION_WIDTH);
    g_autofree char *inlined = field_name(row, "inlined", FUNCTION_WIDTH);
    g_autofree char *source = field_source(row);
    if (source && inlined)
        return g_strdup_printf("%s in %s, inlined in %s", source, inlined, function);
    if (source)
        return g_strdup_printf("%s in %s", source, function);
    json_int_t offset = json_integer_value(json_object_get(row, "offset"));
    return offset ? g_strdup_printf("%s%c%#x", function, offset < 0 ? '-' : '+', (unsigned)ABS((int32_t)offset + 0LL))
                  : g_steal_pointer(&function);
}

char *end_text(const json_t *row, const char *end)
{
    g_autofree char *file_key = g_strconcat(end, "_file", NULL);
    g_autofree char *line_key = g_strconcat(end, "_line", NULL);
    g_autofree char *function_key = g_strconcat(end, "_function", NULL);
    const char *file = field_text(row, file_key, NULL);
    return file ? source_fit(file, field_count(row, line_key))
                : name_fit(field_text(row, function_key, "?"), FUNCTION_WIDTH);
}

static const char *dependence_kind_words(const json_t *dependence)
{
    const char *kind = field_text(dependence, "kind", "");
    return g_str_equal(kind, "RAW")   ? "read after write"
           : g_str_equal(kind, "WAR") ? "write after read"
                                      : "write after write";
}

void append_dependence(GString *out, const json_t *dependence)
{
    g_autofree char *variable = field_name(dependence, "variable", NAME_WIDTH_IN_LINE);
    g_autofree char *from = end_text(dependence, "from");
    g_autofree char *to = end_text(dependence, "to");
    g_string_append(out, dependence_kind_words(dependence));
    if (variable)
        g_string_append_printf(out, " of %s", variable);
    if (g_str_equal(from, to))
        g_string_append_printf(out, ", within %s", from);
    else
        g_string_append_printf(out, ", from %s to %s", from, to);
    if (field_count(dependence, "distance") > 0)
        g_string_append_printf(out, ", at distance %s", text_count(field_count(dependence, "distance")).text);
    if (!field_count(dependence, "exact"))
        g_string_append(out, " (estimated)");
}

void append_trips(GString *out, const json_t *loop)
{
    uint64_t entries = MAX(field_count(loop, "entries"), 1);
    uint64_t iterations = field_count(loop, "iterations");
    if (entries > 1)
        g_string_append_printf(out, "%s entries × %s", text_count(entries).text, iterations % entries ? "~" : "");
    append_counted(out, (iterations + entries / 2) / entries, "iteration", "iterations");
}

void append_loop_heading(GString *out, const json_t *loop)
{
    g_autofree char *place = place_text(loop);
    g_string_append_printf(out, "Loop %" G_GUINT64_FORMAT " at %s: %s, %s of all instructions\n",
                           field_count(loop, "id"), place, field_text(loop, "verdict", "unknown"),
                           text_percent(field_number(loop, "share")).text);
}

/* It may start with a variable's name, so its case stays. */
void append_reason(GString *out, const json_t *loop)
{
    if (!*field_text(loop, "reason", ""))
        return;
    g_string_append(out, "   Why: ");
    append_printable(out, field_text(loop, "reason", ""));
    g_string_append(out, ".\n");
}

/* Empty if there is no such estimate. */
static ShortText field_speedup(const json_t *row, const char *key)
{
    ShortText text = {""};
    double speedup = field_number(row, key);
    if (!isnan(speedup))
        g_snprintf(text.text, sizeof text.text, "%.*f×", speedup < 9.995 ? 2 : 1, speedup);
    return text;
}

static void write_grain(const json_t *row, const char *unit, GString *out)
{
    g_string_append_printf(out, "~%s instructions in %s", text_count(field_count(row, "unit_instructions")).text, unit);
    if (!isnan(field_number(row, "critical_instructions")))
        g_string_append_printf(out, "; critical path ~%s of %s",
                               text_count(field_count(row, "critical_instructions")).text,
                               text_count(field_count(row, "instructions")).text);
    g_string_append(out, ".\n");
    if (!isnan(field_number(row, "speedup_2")))
        g_string_append_printf(out, "   Estimated speed-up of the program: %s on 2 cores, %s on 8, %s on 64.\n",
                               field_speedup(row, "speedup_2").text, field_speedup(row, "speedup_8").text,
                               field_speedup(row, "speedup_64").text);
}

void append_loop_grain(GString *out, const json_t *loop)
{
    g_string_append(out, "   Grain: ");
    append_trips(out, loop);
    if (field_count(loop, "lanes") > 1)
        g_string_append_printf(out, " of %s elements", text_count(field_count(loop, "lanes")).text);
    g_string_append(out, ", with ");
    write_grain(loop, "each", out);
}

void append_task_grain(GString *out, const json_t *task)
{
    g_string_append(out, "   Grain: ");
    write_grain(task, "a call", out);
}

void append_directive(GString *out, const json_t *row, const char *remark)
{
    if (!field_text(row, "directive", NULL))
        return;
    g_string_append(out, "   ");
    append_printable(out, field_text(row, "directive", ""));
    g_string_append_printf(out, "%s\n", remark);
}

void table_add_speedup_columns(Table *table)
{
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"2 cores", "8 cores", "64 cores", NULL});
}

void table_add_speedups(Table *table, const json_t *row)
{
    static const char *const keys[SPEEDUP_COLUMNS] = {"speedup_2", "speedup_8", "speedup_64"};
    for (size_t i = 0; i < SPEEDUP_COLUMNS; i++) {
        ShortText speedup = field_speedup(row, keys[i]);
        table_take(table, *speedup.text ? g_strconcat("~", speedup.text, NULL) : NULL);
    }
}

void append_flow_caveat(GString *out)
{
    append_break(out);
    g_string_append(out,
                    "This is what one run showed; another input may bring other dependences. ~ marks an estimate.\n");
}

#include "report/sections.h"
#include "report/words.h"

#include <math.h>
#include <string.h>

void overview_build(Profile *profile, json_t *document)
{
    json_t *run = json_object();
    g_autoptr(json_t) pairs = document_select(profile, "SELECT key, value FROM run");
    EACH_ROW (pair, pairs)
        json_object_set(run, field_text(pair, "key", ""), json_object_get(pair, "value"));
    json_object_set_new(document, "run", run);
    profile_expect_mode(profile, field_text(run, "mode", NULL));
    document_set_count(document, "sampled_ns", profile, "SELECT sum(self_ns) FROM functions");
    json_object_set_new(document, "skipped", document_select(profile, "SELECT what, reason FROM skipped"));
}

static void write_threads(const json_t *run, GString *out)
{
    if (field_count(run, "devices") > 0) {
        g_string_append(out, ", ");
        append_counted(out, field_count(run, "devices"), "device", "devices");
    }
    if (field_count(run, "threads") > 0) {
        g_string_append(out, ", ");
        append_counted(out, field_count(run, "threads"), "thread", "threads");
    }
    if (field_count(run, "processes") > 1)
        g_string_append_printf(out, " in %s processes", text_count(field_count(run, "processes")).text);
}

/* The two clocks are read at slightly different moments, so one busy thread can come out a little over 100%. */
static void write_times(const json_t *run, GString *out)
{
    double wall_ns = field_number(run, "wall_ns");
    double busy_cpus = field_number(run, "cpu_ns") / wall_ns;
    if (!isnan(wall_ns))
        g_string_append_printf(out, ", %s", text_duration(wall_ns).text);
    if (!isfinite(busy_cpus))
        return;
    if (busy_cpus >= 1.05)
        g_string_append_printf(out, ": %.1f CPUs busy", busy_cpus);
    else
        g_string_append_printf(out, ": %s on CPU", text_percent(MIN(busy_cpus, 1)).text);
}

/* A status alone can't tell a signal from a program that chose the same number. */
static void write_ending(const json_t *run, GString *out)
{
    if (field_count(run, "cleaned_up"))
        g_string_append(out, "Sonde first took out what an earlier sonde had left in it.\n");
    if (g_str_equal(field_text(run, "detached_by", ""), "exit"))
        g_string_append(out, "It ended while sonde was attached.\n");
    if (field_count(run, "merged") > 1)
        g_string_append_printf(out, "Merged from %s profiles.\n", text_count(field_count(run, "merged")).text);
    if (field_count(run, "merged_repeats") > 0) {
        append_counted(out, field_count(run, "merged_repeats"), "of them repeats", "of them repeat");
        g_string_append(out, " another's run, which so counts more than once.\n");
    }
    uint64_t status = field_count(run, "exit_status");
    if (status == 0)
        return;
    const char *signal = status > STATUS_OF_SIGNALS ? sigabbrev_np((int)(status - STATUS_OF_SIGNALS)) : NULL;
    g_string_append_printf(out, "It ended with status %" G_GUINT64_FORMAT, status);
    if (signal)
        g_string_append_printf(out, ", which stands for SIG%s", signal);
    g_string_append(out, ".\n");
}

static void write_count_totals(const json_t *document, GString *out)
{
    const json_t *run = document_run(document);
    bool is_bytecode = document_is_bytecode(document);
    append_instructions(out, field_count(run, "instructions"), is_bytecode);
    if (!is_bytecode && field_count(run, "bytecodes") > 0)
        g_string_append_printf(out, " (%s of them bytecodes)", text_count(field_count(run, "bytecodes")).text);
    g_string_append(out, " and ");
    append_counted(out, field_count(run, "calls"), "call, in ", "calls, in ");
    append_counted(out, field_count(run, "contexts"), "context\n", "contexts\n");
}

static void write_chosen_phase(const json_t *run, GString *out)
{
    g_autofree char *label = name_fit(field_text(run, "phase_label", "?"), NAME_WIDTH_IN_LINE);
    g_string_append_printf(out, "Phase %s alone, %s: %s of the CPU time\n", text_count(field_count(run, "phase")).text,
                           label, text_percent(field_number(run, "phase_share")).text);
}

void overview_write_header(const json_t *document, GString *out)
{
    const json_t *run = document_run(document);
    append_printable(out, field_text(run, "program", "The program"));
    if (field_count(run, "pid") > 0)
        g_string_append_printf(out, " (pid %" G_GUINT64_FORMAT ")", field_count(run, "pid"));
    write_threads(run, out);
    write_times(run, out);
    if (!isnan(field_number(run, "samples"))) {
        g_string_append(out, ", ");
        append_counted(out, field_count(run, "samples"), "sample", "samples");
    }
    g_string_append_c(out, '\n');
    if (document_mode_is(document, "count"))
        write_count_totals(document, out);
    if (document_mode_is(document, "flow"))
        append_counted(out, field_count(run, "instructions"), "instruction\n", "instructions\n");
    if (field_count(run, "phase"))
        write_chosen_phase(run, out);
    write_ending(run, out);
    append_break(out);
}

static void write_program_cost(const json_t *run, GString *out)
{
    g_string_append_printf(out, "Cost to the program: %s (", text_percent(field_number(run, "cost_observed")).text);
    if (!isnan(field_number(run, "cost_predicted")))
        g_string_append_printf(out, "predicted %s, ", text_percent(field_number(run, "cost_predicted")).text);
    if (isnan(field_number(run, "budget")))
        g_string_append(out, "no budget");
    else
        g_string_append_printf(out, "budget %g%%", field_number(run, "budget") * 100);
    g_string_append(out, "), an estimate.");
}

void overview_write_cost(const json_t *document, GString *out)
{
    const json_t *run = document_run(document);
    g_autoptr(GString) line = g_string_new(NULL);
    if (!isnan(field_number(run, "cost_observed")))
        write_program_cost(run, line);
    if (!isnan(field_number(run, "sonde_cpu_ns")))
        g_string_append_printf(line, "%sSonde itself used %s of CPU and %s.", line->len ? " " : "",
                               text_duration(field_number(run, "sonde_cpu_ns")).text,
                               text_bytes(field_count(run, "sonde_peak_bytes")).text);
    if (line->len > 0) {
        append_break(out);
        g_string_append_printf(out, "%s\n", line->str);
    }
}

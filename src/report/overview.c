#include "report/sections.h"
#include "report/words.h"

#include <math.h>
#include <string.h>

enum {
    REASONS_LISTED = 8
};

void overview_build(Profile *profile, json_t *document)
{
    json_t *run = json_object();
    g_autoptr(json_t) pairs = document_select(profile, "SELECT key, value FROM run");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        json_object_set(run, field_text(pair, "key", ""), json_object_get(pair, "value"));
    }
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

static void write_sampling_losses(const json_t *run, GString *out)
{
    const char *note = field_text(run, "sampler_note", NULL);
    if (note) {
        g_string_append(out, "Sampled with ");
        append_printable(out, field_text(run, "sampler", "the fallback"));
        g_string_append(out, ": ");
        append_printable(out, note);
        g_string_append_c(out, '\n');
    }
    if (field_count(run, "samples_lost") > 0) {
        append_counted(out, field_count(run, "samples_lost"), "sample was", "samples were");
        g_string_append(out, " lost.\n");
    }
    if (run_has_long_pause(run))
        g_string_append_printf(out,
                               "To keep to the budget, sampling once paused for %s, so the shares miss what ran then. "
                               "Raise --budget, or run for longer.\n",
                               text_duration(field_number(run, "longest_sampling_pause_ns")).text);
    double whole = field_number(run, "stacks_whole");
    if (whole < 1 && field_count(run, "samples") > 0)
        g_string_append_printf(out, "%s of the stacks were cut short; they start at [truncated].\n",
                               text_percent(1 - whole).text);
    double unseen_ns = field_number(run, "unsampled_system_ns");
    if (unseen_ns > 0) {
        g_string_append_printf(out, "No stack shows the %s in the kernel", text_duration(unseen_ns).text);
        if (field_number(run, "cpu_ns") >= unseen_ns)
            g_string_append_printf(out, " (%s of the CPU time)",
                                   text_percent(unseen_ns / field_number(run, "cpu_ns")).text);
        g_string_append(out, ", where sampling needs privilege.\n");
    }
}

static void write_counting_losses(const json_t *run, GString *out)
{
    const char *cause = field_text(run, "stopped_by", NULL);
    if (cause) {
        g_string_append(out, "The counts are incomplete, since sonde had to end a process: ");
        append_printable(out, cause);
        g_string_append_c(out, '\n');
    }
    if (field_count(run, "contexts_limited"))
        g_string_append_printf(
            out,
            "The limit of %s contexts was reached, so later call paths are merged under [folded]. Each function's\n"
            "calls and own instructions are still exact. Raise it with: sonde count --max-contexts N\n",
            text_count(field_count(run, "max_contexts")).text);
    if (field_count(run, "intrinsic_calls") > 0) {
        append_counted(out, field_count(run, "intrinsic_calls"), "call", "calls");
        g_string_append(out, " ran the JVM's own code for a method, such as Math.sqrt, and so no bytecodes.\n");
    }
    if (field_number(run, "layout_fixed") == 0)
        g_string_append(out,
                        "Address randomisation could not be turned off, so the counts may differ from run to run.\n");
}

static void write_flow_losses(const json_t *run, GString *out)
{
    if (!field_text(run, "within", NULL))
        return;
    g_string_append(out, "Data flow was followed only within ");
    append_printable(out, field_text(run, "within", ""));
    g_string_append(out, ".\n");
}

static void write_rebuilding(const json_t *document, GString *out)
{
    const json_t *run = document_run(document);
    g_string_append_printf(out, "The profile is an estimate, rebuilt from %s of ",
                           text_count(field_count(run, "intervals_profiled")).text);
    append_counted(out, field_count(run, "intervals"), "interval", "intervals");
    g_string_append(out, ". It has CPU time only.\n");
    double unprofiled_ns = field_number(run, "unprofiled_ns");
    if (unprofiled_ns > 0 && document_sampled_ns(document) > 0)
        g_string_append_printf(out, "No profiled interval stands for %s of it (%s), which is under [unprofiled].\n",
                               text_duration(unprofiled_ns).text,
                               text_percent(MIN(unprofiled_ns / document_sampled_ns(document), 1)).text);
}

static void write_sending(const json_t *run, GString *out)
{
    uint64_t batches = field_count(run, "batches");
    if (batches > 0) {
        append_counted(out, batches, "batch was", "batches were");
        g_string_append_printf(out, " sent, in %s.\n", text_bytes(field_count(run, "bytes_sent")).text);
    }
    if (field_count(run, "batches_spooled") > 0) {
        append_counted(out, field_count(run, "batches_spooled"), "batch waits", "batches wait");
        g_string_append(out, " in the spool, for the next run to send.\n");
    }
    if (field_count(run, "batches_dropped") > 0) {
        append_counted(out, field_count(run, "batches_dropped"), "batch was", "batches were");
        g_string_append(out, " dropped on the way to the collector.\n");
    }
}

/* An object from each reason to its rows, in the order in which the reasons first appear. */
static json_t *skipped_by_reason(const json_t *skipped)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        json_t *row = json_array_get(skipped, i);
        const char *reason = field_text(row, "reason", "");
        if (!json_object_get(groups, reason))
            json_object_set_new(groups, reason, json_array());
        json_array_append(json_object_get(groups, reason), row);
    }
    return groups;
}

static void write_skipped(const json_t *skipped, GString *out)
{
    g_autoptr(json_t) groups = skipped_by_reason(skipped);
    size_t unlisted = json_array_size(skipped);
    void *group = json_object_iter(groups);
    for (int listed = 0; group && listed < REASONS_LISTED; listed++, group = json_object_iter_next(groups, group)) {
        g_string_append(out, "Skipped ");
        append_names(out, json_object_iter_value(group), "what");
        g_string_append(out, ": ");
        append_printable(out, json_object_iter_key(group));
        g_string_append_c(out, '\n');
        unlisted -= json_array_size(json_object_iter_value(group));
    }
    if (unlisted > 0)
        g_string_append_printf(out, "Skipped %s more for other reasons; see: sonde sql FILE 'SELECT * FROM skipped'\n",
                               text_count(unlisted).text);
}

void overview_write_losses(const json_t *document, GString *out)
{
    g_autoptr(GString) losses = g_string_new(NULL);
    if (document_mode_is(document, "watch")) {
        write_rebuilding(document, losses);
        write_sending(document_run(document), losses);
    }
    write_sampling_losses(document_run(document), losses);
    write_counting_losses(document_run(document), losses);
    if (document_mode_is(document, "flow"))
        write_flow_losses(document_run(document), losses);
    write_skipped(json_object_get(document, "skipped"), losses);
    if (losses->len > 0) {
        append_break(out);
        g_string_append(out, losses->str);
    }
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

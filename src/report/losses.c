/* The end of every report: what the run lost, left out or only estimated. */
#include "report/sections.h"
#include "report/words.h"

enum {
    REASONS_LISTED = 8
};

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
    EACH_ROW (row, skipped) {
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

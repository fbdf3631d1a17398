#include "cli/sending.h"

#include "base/text.h"
#include "cli/quantity.h"
#include "cli/token.h"

#include <fcntl.h>
#include <stdio.h>

#define CLOSING_PATIENCE_NS (5 * SECONDS)

enum {
    LEAST_SPOOL_BYTES = 4 << 10,
    VERSION_DIGITS = 12, /* of the build id */
};

void sending_clear(Sending *sending)
{
    char *texts[] = {sending->url,        sending->every,   sending->service, sending->version,
                     sending->token_file, sending->ca_file, sending->spool,   sending->spool_size};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(sending->labels);
}

GOptionEntry *sending_entries(Sending *sending)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionArg flag = G_OPTION_ARG_NONE;
    const GOptionEntry entries[] = {
        {"send", 0, 0, text, &sending->url, "Send to this collector, and save a profile only with -o", "URL"},
        {"send-every", 0, 0, text, &sending->every, "How often (60s)", "TIME"},
        {"service", 0, 0, text, &sending->service, "The name to send it under (the program's)", "NAME"},
        {"service-version", 0, 0, text, &sending->version, "Its version (the program's build id)", "TEXT"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sending->labels, "Label what is sent; repeatable", "KEY=VALUE"},
        {"send-lines", 0, 0, flag, &sending->keeps_lines, "Send instructions too, not only functions", NULL},
        {"token-file", 0, 0, text, &sending->token_file, "The collector's send token ($" SEND_TOKEN_VARIABLE ")",
         "FILE"},
        {"clear-token", 0, 0, flag, &sending->allows_clear_token, "Let the token cross a network without TLS", NULL},
        {"ca-file", 0, 0, text, &sending->ca_file, "Trust these certificates in place of the system's", "FILE"},
        {"spool", 0, 0, text, &sending->spool, "Where batches wait (~/.local/state/sonde/spool)", "DIR"},
        {"spool-size", 0, 0, text, &sending->spool_size, "The most that they may take (16M)", "SIZE"},
        {"no-feedback", 0, 0, flag, &sending->ignores_held, "Profile and send phases that the collector has too", NULL},
        G_OPTION_ENTRY_NULL,
    };
    return g_memdup2(entries, sizeof entries);
}

bool sending_check(const Sending *sending, GError **error)
{
    g_autofree GOptionEntry *entries = sending_entries((Sending *)sending);
    for (const GOptionEntry *entry = entries; !sending->url && entry->long_name; entry++)
        if (entry->arg == G_OPTION_ARG_NONE ? *(gboolean *)entry->arg_data : *(void **)entry->arg_data != NULL)
            return fail(error, SONDE_ERROR_USAGE,
                        "--%s goes with --send; add the collector, as in: --send http://localhost:7447",
                        entry->long_name);
    return true;
}

static char *find_version(const Target *target)
{
    g_autofree char *running = procfs_program_link(target_pid(target));
    const char *path = target_is_attached(target) ? running : target_path(target);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(Module) module = fd >= 0 ? module_open(fd, path, NULL) : NULL;
    return g_strndup(module && module_build_id(module) ? module_build_id(module) : "unknown", VERSION_DIGITS);
}

Sender *sending_start(const Sending *sending, const Session *session, GError **error)
{
    g_autofree char *token = NULL;
    g_autofree char *program = text_printable(session->program);
    g_autofree char *version = find_version(session->target);
    g_autofree char *spool = g_build_filename(g_get_user_state_dir(), "sonde", "spool", NULL);
    Source source = {sending->service ?: program, sending->version ?: version, sending->labels ?: (char *[]){NULL}};
    SenderOptions options = {
        sending->url,      .ca_file = sending->ca_file,           .spool_dir = sending->spool ?: spool,
        .source = &source, .ignores_held = sending->ignores_held, .allows_clear_token = sending->allows_clear_token};
    if (!token_read(sending->token_file, SEND_TOKEN_VARIABLE, &token, error) ||
        !size_parse("--spool-size", sending->spool_size ?: "16M", LEAST_SPOOL_BYTES, UINT64_C(1) << 40,
                    &options.most_spool_bytes, error))
        return NULL;
    options.token = token;
    return sender_new(&options, error);
}

void sending_finish(Sender *sender, Draft *draft, bool has_summary)
{
    SenderTally tally = sender_close(sender, CLOSING_PATIENCE_NS);
    g_autofree char *trouble = tally.trouble;
    draft_set_integer(draft, "bytes_sent", (int64_t)tally.bytes_sent);
    draft_set_integer(draft, "bytes_received", (int64_t)tally.bytes_received);
    draft_set_integer(draft, "batches", (int64_t)tally.batches_sent);
    draft_set_integer(draft, "batches_dropped", (int64_t)tally.batches_dropped);
    draft_set_integer(draft, "batches_spooled", (int64_t)tally.batches_spooled);
    if (!has_summary)
        fprintf(stderr, "sonde: sent %s %s in %s\n", text_count(tally.batches_sent).text,
                tally.batches_sent == 1 ? "batch" : "batches", text_bytes(tally.bytes_sent).text);
    if (tally.batches_dropped == 0 && tally.batches_spooled == 0)
        return;
    g_autofree char *reason = text_printable(trouble ?: "the collector was slow to answer");
    fprintf(stderr, "sonde: %s dropped, and %s left in the spool for the next run: %s\n",
            text_count(tally.batches_dropped).text, text_count(tally.batches_spooled).text, reason);
}

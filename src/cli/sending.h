/* The options of `watch` that go with --send, and the sender that they make. */
#pragma once

#include "fleet/sender.h"
#include "session/session.h"

/* As they were typed. */
typedef struct {
    char *url, *every;
    char *service, *version;
    char **labels;
    char *token_file, *ca_file;
    char *spool, *spool_size;
    gboolean allows_clear_token, ignores_held, keeps_lines;
} Sending;

void sending_clear(Sending *sending);

/* The caller frees the array. */
GOptionEntry *sending_entries(Sending *sending);

/* Refuses any of them without --send. */
bool sending_check(const Sending *sending, GError **error);

Sender *sending_start(const Sending *sending, const Session *session, GError **error);

/* Sends what is left, if that takes only a moment; frees the sender; and tells the draft and the user how it went. */
void sending_finish(Sender *sender, Draft *draft, bool has_summary);

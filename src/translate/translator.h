/* Runs a session's command under the translator, and answers its processes until it ends.
 * What the tool has left in the store can be read until this is freed. Use it from one thread. */
#pragma once

#include "session/session.h"
#include "translate/atlas.h"
#include "translate/implant.h"

typedef struct Translator Translator;

/* Call it before the command is forked, which inherits the setting. False where that is denied. */
bool translator_fix_layout(void);

/* `runtime` is the tool's shared object. The tool's header may be filled in after this. */
Translator *translator_new(Session *session, GBytes *runtime, GError **error);
void translator_free(Translator *translator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Translator, translator_free)

int translator_store_fd(const Translator *translator);
void translator_divert(Translator *translator, Diversion diversion);

/* Answers REQUEST_TOOL with something in the store, or with none. */
typedef struct {
    StoreRef (*advise)(const Function *function, void *data);
    void *data;
} Adviser;

void translator_consult(Translator *translator, Adviser adviser);

/* `describe_progress` gives a few words, which are freed. */
bool translator_run(Translator *translator, char *(*describe_progress)(void), GError **error);

const Atlas *translator_atlas(const Translator *translator);

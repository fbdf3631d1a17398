/* Follows translated threads through exec. Each is traced only from its request until the call is over.
 * It borrows the store and the draft. Use it from one thread, with SIGCHLD blocked. */
#pragma once

#include "profile/draft.h"
#include "translate/implant.h"

#include <sys/types.h>

typedef struct Execs Execs;

Execs *execs_new(const SharedStore *store, Diversion diversion, Draft *draft);
/* Sees out those that are under way. */
void execs_free(Execs *execs);

/* False if the new program will run untranslated, which the draft then says. */
bool execs_follow(Execs *execs, pid_t tid, const Request *request);
/* The same for the next child of a thread that is not translated. */
bool execs_follow_child(Execs *execs, pid_t tid);
void execs_let_go(Execs *execs, pid_t tid);

/* Call it after each SIGCHLD. */
void execs_attend(Execs *execs);

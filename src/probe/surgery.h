/* Changes the code of a process whose threads are all stopped.
 * The program is whole after every single step, so sonde may die between any two. */
#pragma once

#include "probe/trampoline.h"
#include "target/hold.h"

typedef struct {
    const Hold *hold;
    GArray *interrupted_pcs; /* listed when first needed */
} Surgery;

void surgery_clear(Surgery *surgery);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Surgery, surgery_clear)

/* The trampoline's code must be there already. Both give SONDE_ERROR_BUSY, and change nothing, while a signal handler
 * would return into the middle of a patch. */
bool surgery_insert(Surgery *surgery, const Trampoline *trampoline, GError **error);
bool surgery_remove(Surgery *surgery, const Trampoline *trampoline, GError **error);

/* Whether the process has the last patch, and so all of them. */
bool trampoline_is_in(const Trampoline *trampoline, const Process *process);

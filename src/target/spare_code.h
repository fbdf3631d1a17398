/* Executable bytes that a program never uses: the rest of the last page of some module's code.
 * The code that finishes transfers keeps their end; injected system calls borrow their start. */
#pragma once

#include "target/hold.h"

enum {
    SPARE_CODE_BYTES = 384,
    FINISH_CODE_BYTES = 32
};

/* Injected code holds this text, by which a later sonde knows it. */
#define SPARE_CODE_SIGNATURE "sonde"

/* Sets the process's `spare_code`. The same map always gives the same bytes. */
bool spare_code_find(Process *process, GError **error);

/* Writes the code that finishes transfers. */
bool spare_code_write_finish(Process *process);

/* Whether they hold code of this sonde's or an earlier one's, for injected calls or for finishing transfers. */
bool spare_code_holds_injection(Process *process);
bool spare_code_holds_finish(Process *process);

/* SONDE_ERROR_BUSY while a thread is still in injected code, as it may be just after a sonde's death. */
bool spare_code_check_vacant(Hold *hold, GError **error);

/* Make them as their file has them. SONDE_ERROR_BUSY while a thread needs them. */
bool spare_code_restore_injection(Hold *hold, GError **error);
bool spare_code_restore_finish(Hold *hold, GError **error);

/* Whether a child runs in its parent's very memory, as after vfork. Doubt counts as yes. */
bool spare_code_is_shared(Process *child, const Process *parent);

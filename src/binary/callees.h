/* Whether calls come back, by the names of imports and the code of a module's own functions. Answers are cached.
 * The module must outlive it. Private to this folder. */
#pragma once

#include "arch/instruction.h"
#include "binary/module.h"

typedef struct Callees Callees;

typedef enum {
    MAY_RETURN = 1,
    NEVER_RETURNS,
    RETURNS_IF_ZERO, /* its first argument is an exit status, as that of error(3) is */
} Returning;

Callees *callees_new(Module *module);
void callees_free(Callees *callees);

Returning callees_judge(Callees *callees, const Instruction *call);

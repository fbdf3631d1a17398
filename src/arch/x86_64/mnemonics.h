/* What each of Zydis's mnemonics means for an Operation. Private to this folder. */
#pragma once

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/operation.h"

typedef struct {
    OperationKind kind : 8;
    Relation relation : 8;
    bool ignores_old_output; /* whatever Zydis says of the part that it leaves as it was */
    bool cancels_itself;     /* it gives a constant where both inputs are one register */
    uint8_t addend;          /* which input of a fused multiplication */
    int8_t float_pushes;
} Meaning;

Meaning mnemonic_meaning(ZydisMnemonic mnemonic);

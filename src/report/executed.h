/* The instructions of a counted block, be they machine code or bytecodes. */
#pragma once

#include "classfile/bytecode.h"
#include "profile/count_rows.h"
#include "profile/reader.h"

typedef struct {
    int32_t offset; /* from its function's entry */
    uint32_t length;
    const uint8_t *bytes;
    LineId line;
    uint64_t count;
} Executed;

/* Appends an Executed for each. Bytes that are no instructions mark the profile as damaged. */
void executed_add_block(GArray *executed, Profile *profile, const StaticBlock *block, bool is_bytecode);

bool executed_decode(const Executed *one, Bytecode *bytecode);

/* The instructions or bytecodes of a profile's counted blocks, one by one. */
#pragma once

#include "arch/instruction_kind.h"
#include "profile/count_rows.h"
#include "profile/place.h"
#include "profile/reader.h"

typedef struct {
    Place place;
    InstructionKind kind;
    uint64_t count;
} Step;

/* Appends a Step for each. Bytes that can't be decoded are left for profile_check(). */
void steps_add_block(GArray *steps, Profile *profile, const StaticBlock *block, bool is_bytecode);

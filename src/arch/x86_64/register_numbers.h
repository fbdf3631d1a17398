/* From Zydis's names for registers to the CPU's numbers. */
#pragma once

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/runtime/raw_code.h"

enum {
    VECTOR_COUNT = 32,
    NO_VECTOR = VECTOR_COUNT
};

/* Zydis lists the byte registers as al to bl, ah to bh, spl to r15b; and then each wider kind in the CPU's order. */
static inline Gpr gpr_of(ZydisRegister name)
{
    if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15)
        return (name - ZYDIS_REGISTER_AX) % GPR_COUNT;
    if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_R15B)
        return name - (name < ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AL : ZYDIS_REGISTER_AH);
    return GPR_NONE;
}

static inline unsigned vector_of(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31 ? (name - ZYDIS_REGISTER_XMM0) % VECTOR_COUNT
                                                                       : NO_VECTOR;
}

static inline unsigned vector_bytes(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_ZMM0 ? 64 : name >= ZYDIS_REGISTER_YMM0 ? 32 : 16;
}

/* 0 for a segment without a base. */
static inline uint8_t segment_prefix(ZydisRegister segment)
{
    return segment == ZYDIS_REGISTER_FS ? PREFIX_FS : segment == ZYDIS_REGISTER_GS ? PREFIX_GS : 0;
}

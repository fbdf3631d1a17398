/* The memory that an instruction reads and writes, and the words from which its addresses follow.
 *
 * What push, pop, call and ret do to the stack by themselves is left out: it belongs to one call. */
#pragma once

#include "arch/x86_64/runtime/guest_instruction.h"
#include "base/range.h"

typedef enum {
    SHAPE_PLAIN,      /* the words are: the address */
    SHAPE_REPEATED,   /* the address before and after */
    SHAPE_MASKED,     /* the address, and a mask of elements */
    SHAPE_COMPRESSED, /* the same, but the chosen elements lie together */
    SHAPE_SCATTERED,  /* the base, the mask, and a vector of indices */
} Shape;

typedef struct {
    uint16_t bytes; /* of an element, unless it is plain */
    Shape shape : 3;
    bool reads : 1;
    bool writes : 1;
    bool is_simple : 1; /* plain, and without a segment */
    uint8_t scale_bits : 2;
    uint8_t prefix; /* of its segment, or 0 */
    uint8_t lanes;
    uint8_t mask_stride; /* the last of so many bits stands for an element */
    uint8_t index_bytes;
    uint8_t words;
} AccessForm;

typedef struct {
    AccessForm form;
    Memory memory;
    bool is_on_stack; /* by the stack pointer */
    uint8_t mask;     /* a mask register; or, with `mask_bytes`, a vector */
    uint8_t mask_bytes;
    uint8_t index; /* a vector */
    uint8_t index_register_bytes;
} Access;

enum {
    MOST_ACCESSES = 2,
    MOST_ACCESS_WORDS = 10,
};

typedef struct {
    Access of[MOST_ACCESSES]; /* a read comes before a write */
    uint8_t count;
    bool is_pause;
} Accesses;

/* Between guest_decoding_begin() and its end. */
void accesses_decode(const GuestInstruction *instruction, Accesses *accesses);

/* For any that is not plain: the bytes of one lane. They are empty if it was masked off. */
Range access_lane(const AccessForm *form, const uint64_t *words, unsigned lane);

static inline uint64_t access_segment_base(const AccessForm *form, const GuestCpu *cpu, uint64_t fs_base)
{
    return form->prefix == PREFIX_FS ? fs_base : form->prefix == PREFIX_GS ? cpu->gs_base : 0;
}

/* No less than it lowers the stack pointer by, if that is a constant. */
static inline uint32_t accesses_stack_growth(const GuestInstruction *instruction)
{
    const Instruction *common = &instruction->common;
    bool is_push = instruction->first_register != GPR_RSP;
    return !common->grows_stack                                ? 0
           : is_push                                           ? sizeof(uint64_t)
           : common->constant <= INT32_MAX && common->constant ? (uint32_t)common->constant
                                                               : INT8_MAX;
}

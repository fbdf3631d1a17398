/* What an instruction computes, and from what, in terms that know no CPU. It is for following values through registers.
 *
 * The stack pointer is no location. An instruction that sets only the low part of a register is taken to set all of it,
 * since compilers never rely on the rest. */
#pragma once

#include "arch/instruction.h"

/* A register, or one of the three that follow them. */
typedef uint8_t Location;
typedef uint64_t LocationSet;

enum {
    LOCATION_RESULT = 0,
    LOCATION_STACK_POINTER = 4,
    LOCATION_FRAME_POINTER = 5,
    LOCATION_FIRST_ARGUMENT = 7,
    LOCATION_FIRST_VECTOR = 16,
    LOCATION_FIRST_MASK = 48,
    LOCATION_FLAGS = 56,
    LOCATION_FLOAT_STACK, /* its top; in a set, that stands for all of it */
    LOCATION_COUNT = LOCATION_FLOAT_STACK + 8,
    LOCATION_MEMORY = LOCATION_COUNT,
    LOCATION_CONSTANT,
    LOCATION_NONE,
};

#define LOCATION_BIT(location) ((LocationSet)1 << (location))

/* The calling convention. */
#define LOCATIONS_OF_ARGUMENTS (UINT64_C(0x3c6) | UINT64_C(0xff) << LOCATION_FIRST_VECTOR)
#define LOCATIONS_OF_RESULTS (UINT64_C(0x5) | UINT64_C(3) << LOCATION_FIRST_VECTOR | LOCATION_BIT(LOCATION_FLOAT_STACK))
#define LOCATIONS_OF_VARIADIC_COUNT UINT64_C(1)
#define LOCATIONS_PASSED_THROUGH (UINT64_C(1) << LOCATION_FIRST_VECTOR) /* an argument that may be the result */
#define LOCATIONS_KEPT_BY_CALLS UINT64_C(0xf038)

typedef enum {
    OPERATION_OTHER,
    OPERATION_COPY, /* also to another width */
    OPERATION_SHUFFLE,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY_ADD, /* the first input, plus or minus a product of the others */
    OPERATION_MULTIPLY,
    OPERATION_AND,
    OPERATION_AND_NOT, /* the second input, without the first's bits */
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_MIN,
    OPERATION_MAX,
    OPERATION_COMPARE, /* gives flags, which a branch or a select tests */
    OPERATION_MASK,    /* is true where the first input has the relation to the second */
    OPERATION_SELECT,  /* the second input where the third holds, and otherwise the first */
} OperationKind;

/* Without regard to sign, or to what becomes of equal values in an order. */
typedef enum {
    RELATION_NONE,
    RELATION_LESS,
    RELATION_GREATER,
    RELATION_EQUAL,
    RELATION_UNEQUAL,
} Relation;

typedef struct {
    Location base, index; /* or LOCATION_NONE */
    uint8_t scale;
    bool is_thread_local;
    int64_t offset; /* a module address where there is no register */
} Address;

enum {
    MOST_INPUTS = 3
};

typedef struct {
    uint64_t addr;
    uint64_t target; /* of a direct jump or branch */
    uint8_t length;
    Flow flow : 8;
    OperationKind kind : 8;
    Relation relation : 8; /* that a branch or a select asks of the flags, or that a mask stands for */
    uint16_t name;         /* equal for instructions that compute the same from the same inputs */
    Location output;
    Location inputs[MOST_INPUTS]; /* then LOCATION_NONE */
    LocationSet other_inputs, other_outputs;
    int64_t constant;
    Address address;
    bool loads, stores;
    bool is_float;
    bool calls_kernel;
    bool makes_frame;    /* it copies the stack pointer to the frame pointer */
    uint8_t lanes;       /* of packed arithmetic; otherwise 1 */
    uint8_t bytes;       /* of memory */
    bool narrows;        /* it copies the low byte or two of a register */
    bool swaps;          /* its two inputs, on the float stack */
    int8_t float_pushes; /* before the output is set; or if negative, pops after that */
    int32_t stack_change;
} Operation;

bool operation_decode(const uint8_t *bytes, size_t available, uint64_t addr, Operation *operation);

/* Registers only. */
LocationSet operation_reads(const Operation *operation);
LocationSet operation_writes(const Operation *operation);

/* At least as many as the format at an address takes; 0 if there is none. */
typedef unsigned FormatReader(uint64_t addr, const void *data);

/* A variadic function saves every register that could hold an argument. Its caller says how many vectors do, and sets
 * the others just before, or has a format that tells of them. These are the arguments if the block's operations end in
 * such a call; otherwise 0. */
LocationSet operations_variadic_arguments(const Operation *operations, size_t count, FormatReader *count_arguments,
                                          const void *data);

/* Empty for what is no register. */
LocationSet location_set(Location location);

const char *location_name(Location location);
unsigned location_dwarf_number(Location location);

static inline Relation relation_negated(Relation relation)
{
    static const Relation opposites[] = {RELATION_NONE, RELATION_GREATER, RELATION_LESS, RELATION_UNEQUAL,
                                         RELATION_EQUAL};
    return opposites[relation];
}

/* The names that the source gives to registers and memory, from DWARF. Addresses are the module's.
 * A name is the whole variable's, without an element or a member. The module owns the strings. */
#pragma once

#include "binary/module.h"

typedef struct {
    const char *name;
    uint64_t bytes;     /* 0 if that is not known */
    bool is_aggregate;  /* an array or a structure */
    bool is_pointer;    /* or a reference */
    bool is_artificial; /* the compiler's own, as __for_begin is */
    const char *file;   /* where it is declared, or NULL */
    int line;
    Range scope;        /* from the lowest to the highest address of its block; empty for a global or a static */
    bool is_in_inlined; /* a local or parameter of a function that was inlined here */
    bool is_indirect; /* the place holds its address, as for Fortran's arguments and allocatable arrays, and C's VLAs */
} Variable;

/* Each takes the instruction that is about to run. Of several variables, a function's own comes before those of what is
 * inlined into it, and one whose scope holds the instruction before one that only shares the function. */

/* `offset` counts from the stack pointer at the function's entry, where the return address lies. */
bool variable_in_frame(Module *module, uint64_t code_addr, int64_t offset, Variable *variable);

/* The same from a register, by its DWARF number. That works in a frame that was realigned too. */
bool variable_beside_register(Module *module, uint64_t code_addr, unsigned number, int64_t offset, Variable *variable);

/* By its DWARF number. The register holds the variable itself, or a piece of it; or with `may_be_derived`, something
 * from which the debug information computes it. */
bool variable_in_register(Module *module, uint64_t code_addr, unsigned number, bool may_be_derived, Variable *variable);

/* A global or static one, by DWARF of the unit around `code_addr` or else by its symbol. */
bool variable_at(Module *module, uint64_t code_addr, uint64_t data_addr, Variable *variable);

/* Whether the debug information says where the variables of the function around this address are. */
bool variables_are_described(Module *module, uint64_t code_addr);

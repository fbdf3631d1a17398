/* What the program would be doing at an address in sonde's own code. It stands in for unwind rules. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Holds from `addr` until the next mark. */
typedef struct {
    uint64_t addr;
    uint64_t origin_addr; /* the program's instruction that comes next; 0 in a routine that many places call */
    int32_t stack_bytes;  /* how far the stack pointer is below the program's own */
    bool is_overhead;     /* sonde's own work, as opposed to an instruction that it moved */
} CodeMark;

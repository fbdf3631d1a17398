/* Which code lies where, as far as the process has run any of it. Everything here needs the lock. */
#pragma once

#include "base/range.h"
#include "translate/runtime/thread.h"

typedef struct ToolRoutine ToolRoutine;

/* A function of a module, wherever that is loaded; or all of a module's code that no function bounds; or all generated
 * code. It lasts as long as the process. */
typedef struct {
    uint32_t module;
    uint32_t function;
    uint32_t bytes; /* 0 if it is unbounded */
    bool is_plt;
    ToolRoutine *tool;
} Routine;

typedef struct {
    Routine *routine;
    int32_t offset;    /* from its entry */
    uint64_t end_addr; /* of the stretch that is the routine's */
    Range mapping;
    uint64_t bias; /* of its module */
    bool is_volatile;
} CodePlace;

/* False if the CPU would fault on running this address. */
bool code_map_find(Thread *thread, uint64_t addr, CodePlace *place);

typedef void RangeVisitor(Range addrs);

/* Visits what was known of these addresses, and forgets it. A mapping that is not volatile goes as a whole, since the
 * links within it can't be undone. */
void code_map_forget(Range addrs, bool spares_volatile, RangeVisitor *visit);

/* The known mapping that holds an address, or an empty range. */
Range code_map_known_range(uint64_t addr);

/* The entries (FDEs) of a module's .eh_frame, as evidence of where functions lie. Private to this folder. */
#pragma once

#include "binary/module.h"

typedef struct {
    Range addrs;
    uint64_t lsda_addr; /* of the table of exception handlers, or 0 */
    uint32_t position;  /* in .eh_frame, which keeps the order that the compiler wrote */
    bool lsda_unreadable;
    bool starts_in_frame; /* more than a return address is on the stack at the first instruction */
    bool is_signal_frame;
    bool has_lead_byte; /* the entry also covers the byte before `addrs`, where a return address less one falls */
} UnwindEntry;

/* Of UnwindEntry, by address. The caller owns the array. `whole` says whether every entry could be read. */
GArray *unwind_entries_load(const Module *module, bool *whole);

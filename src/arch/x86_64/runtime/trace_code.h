/* The code that appends a record to a thread's trace as a block runs. All of it keeps the flags.
 *
 * A block's entry makes room for its whole record, and so the words are placed by how far they lie before its end.
 * The cursor points there. GuestCpu's `trace` is a copy, for where a return or a look-up has lost the cursor. */
#pragma once

#include "arch/x86_64/facts.h"
#include "arch/x86_64/runtime/accesses.h"
#include "arch/x86_64/runtime/transfer_code.h"

enum {
    /* A trace is full once it passes TRACE_END_BYTES into memory that is aligned so. One byte of its address shows
     * that. */
    TRACE_ALIGNMENT = 1 << 24,
    TRACE_END_BYTES = 1 << 16,
    TRACED_ARGUMENTS = 3,
};

typedef struct {
    uint32_t block; /* see player_code.h */
    uint64_t sp;
    uint64_t words[];
} TraceRecord;

/* Takes the exit if the trace is full. It starts with an instruction that a jump can replace. */
void emit_trace_record(RawCode *code, uint32_t block, unsigned words, ExitId full);

void emit_trace_access(Copier *copier, const GuestInstruction *instruction, const Access *access,
                       unsigned words_to_end);
void emit_trace_access_end(Copier *copier, const Access *access, unsigned words_to_end);

/* At a function's entry, and at its return. */
void emit_trace_arguments(Copier *copier, unsigned words_to_end);
void emit_trace_result(Copier *copier, unsigned words_to_end);

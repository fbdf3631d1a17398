/* Finds what may refer to some code, for the probes that would move it. */
#pragma once

#include "arch/instruction.h"

/* Visits every byte sequence that could be a 32-bit PC-relative reference into [low, high), without decoding: far
 * faster than decoding, and a superset of the truth. `source` lies within the referring instruction. A reference
 * that is followed by an immediate really points up to REFERENCE_SLACK_BYTES further on. */
enum {
    REFERENCE_SLACK_BYTES = 4,
    SHORT_BRANCH_REACH_BYTES = 130
};
typedef void ReferenceVisitor(uint64_t source, uint64_t target, void *data);
void instruction_scan_references(const uint8_t *bytes, size_t size, uint64_t addr, uint64_t low, uint64_t high,
                                 ReferenceVisitor *visit, void *data);

/* The same for short branches. */
void instruction_scan_short_branches(const uint8_t *bytes, size_t size, uint64_t addr, ReferenceVisitor *visit,
                                     void *data);

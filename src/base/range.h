/* A half-open range of addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end;
} Range;

static inline bool range_holds(Range range, uint64_t addr)
{
    return addr >= range.start && addr < range.end;
}

static inline bool range_overlaps(Range a, Range b)
{
    return a.start < b.end && b.start < a.end;
}

static inline uint64_t range_size(Range range)
{
    return range.end - range.start;
}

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

/* For a GTree of ranges that don't overlap, so that any part of one finds it. */
static inline int range_compare(const void *a, const void *b, __attribute__((unused)) void *data)
{
    const Range *left = a;
    const Range *right = b;
    return range_overlaps(*left, *right) ? 0 : left->start < right->start ? -1 : 1;
}

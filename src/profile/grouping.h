/* The numbers from 1 to N, grouped by a small key in linear time. Within a group they stay in order. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define NO_GROUP UINT32_MAX

typedef struct {
    uint32_t *starts; /* by key, with one more for the end */
    uint32_t *members;
    uint32_t max_key;
} Grouping;

typedef struct {
    const uint32_t *members;
    uint32_t count;
} Group;

/* A key up to `max_key`, or NO_GROUP to leave the member out. */
typedef uint32_t GroupKey(uint32_t member, const void *data);

Grouping grouping_make(uint32_t members, uint32_t max_key, GroupKey *key_of, const void *data);
void grouping_clear(Grouping *grouping);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grouping, grouping_clear)

/* Empty for a key out of range. */
static inline Group grouping_find(const Grouping *grouping, int64_t key)
{
    if (key < 0 || key > grouping->max_key)
        return (Group){0};
    return (Group){grouping->members + grouping->starts[key], grouping->starts[key + 1] - grouping->starts[key]};
}

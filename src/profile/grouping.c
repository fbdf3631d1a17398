#include "profile/grouping.h"

Grouping grouping_make(uint32_t members, uint32_t max_key, GroupKey *key_of, const void *data)
{
    Grouping grouping = {g_new0(uint32_t, (size_t)max_key + 2), g_new(uint32_t, (size_t)members + 1), max_key};
    g_autofree uint32_t *keys = g_new(uint32_t, (size_t)members + 1);
    for (uint32_t member = 1; member <= members; member++) {
        keys[member] = key_of(member, data);
        if (keys[member] != NO_GROUP)
            grouping.starts[keys[member]]++;
    }
    for (size_t key = 0; key <= max_key; key++)
        grouping.starts[key + 1] += grouping.starts[key];
    for (uint32_t member = members; member > 0; member--)
        if (keys[member] != NO_GROUP)
            grouping.members[--grouping.starts[keys[member]]] = member;
    return grouping;
}

void grouping_clear(Grouping *grouping)
{
    g_free(grouping->starts);
    g_free(grouping->members);
}

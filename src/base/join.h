/* Adds up the items of an array that are alike. */
#pragma once

#include "base/scoped.h"

/* Sorts the array, and leaves the first of each set that compares equal, with the sum of their `field`. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a member's name
#define JOIN_ALIKE(Type, array, compare, field)                                                                        \
    do {                                                                                                               \
        g_array_sort(array, compare);                                                                                  \
        Type *joined = (Type *)(void *)(array)->data;                                                                  \
        guint joined_count = 0;                                                                                        \
        EACH_ITEM (Type, next, array) {                                                                                \
            if (joined_count > 0 && compare(&joined[joined_count - 1], next) == 0)                                     \
                joined[joined_count - 1].field += next->field;                                                         \
            else                                                                                                       \
                joined[joined_count++] = *next;                                                                        \
        }                                                                                                              \
        g_array_set_size(array, joined_count);                                                                         \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

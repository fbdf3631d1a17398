/* Clean-up by scope and loops over arrays, where this GLib has none. */
#pragma once

#include <glib.h>
#include <unistd.h>

static inline void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

#define scoped_fd __attribute__((cleanup(fd_close))) int

/* Neither loop's body may add to the array or remove from it. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a declared name
#define EACH_ITEM(Type, item, array)                                                                                   \
    for (Type *item = (Type *)(void *)(array)->data, *item##_end = (array)->len ? item + (array)->len : item;          \
         item != item##_end; item++)

#define EACH_POINTER(Type, item, array)                                                                                \
    for (Type * item, **item##_at = (Type **)(array)->pdata,                                                           \
                      **item##_end = (array)->len ? item##_at + (array)->len : item##_at;                              \
         item##_at != item##_end && (item = *item##_at, true); item##_at++)
// NOLINTEND(bugprone-macro-parentheses)

/* For sort functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* LD_PRELOAD and its like are meant for the target, and could break the tarball's own C library. The tarball's starter
 * hides them behind a prefix, and sonde takes that off once it is loaded. Call it before any thread starts. */
#pragma once

#include <string.h>
#include <unistd.h>

#define LOADER_PREFIX "LD_"
#define HIDING_PREFIX "SONDE_HIDES_"

/* In place, so that the target gets its variables in their order. */
static inline void hidden_variables_reveal(void)
{
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, HIDING_PREFIX LOADER_PREFIX, strlen(HIDING_PREFIX LOADER_PREFIX)) == 0)
            *variable += strlen(HIDING_PREFIX);
}

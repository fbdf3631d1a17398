/* Turns one thread's tree into the draft's contexts.
 *
 * Two things are worked out here rather than counted. An instruction that threw ends its block early. And the calls of
 * a site that met no probe went to a native method or an intrinsic, which becomes a context like any other. */
#pragma once

#include "jvm/functions.h"

typedef struct {
    Draft *draft;
    JavaFunctions *functions;
    const Library *library;
    FunctionId folded_root;
    int32_t process;
} TreeSource;

/* Reads the first `context_count`, since the thread may still run. False if the tree is damaged. */
bool tree_read(const TreeSource *source, const JvmTree *tree, uint32_t context_count);

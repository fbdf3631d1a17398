/* The user's patterns, matched against modules as they turn up. Use it from one thread. */
#pragma once

#include "binary/module.h"

typedef struct Patterns Patterns;

/* Each is GLOB or MODULE:GLOB. It borrows the texts. */
Patterns *patterns_new(char *const *texts);
void patterns_free(Patterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patterns, patterns_free)

/* Readies those patterns that allow the module. False if there are none. */
bool patterns_enter_module(Patterns *patterns, const Module *module);
/* For a function of that module. */
bool patterns_match(Patterns *patterns, const Function *function);

/* Visits each pattern that has matched nothing, with a reason that offers near names from these modules. */
typedef void UnmatchedVisitor(const char *pattern, const char *reason, void *data);
void patterns_visit_unmatched(const Patterns *patterns, const GPtrArray *modules, UnmatchedVisitor *visit, void *data);

/* Gives the functions of several profiles common ids, across rebuilds that move them, clone them or rename their file.
 *
 * A function is known by its name, less what a compiler adds to it, by its module if both sides have that, and
 * by its source file if it has a namesake. */
#pragma once

#include "report/diff/noise.h"
#include "report/function_table.h"

typedef struct {
    char *name;
    const char *module, *file;
    bool is_library; /* the system's, or C++'s standard one */
} Match;

typedef struct Matcher Matcher;

Matcher *matcher_new(void);
void matcher_free(Matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matcher, matcher_free)

/* Note every profile before matching any. The tables must outlive the matcher. */
void matcher_note(Matcher *matcher, Side side, const FunctionTable *functions);

/* The common id of each function, from 1. The caller frees it. */
FunctionId *matcher_match(Matcher *matcher, const FunctionTable *functions);

FunctionId matcher_last(const Matcher *matcher);
/* As the latest profile has it. */
const Match *matcher_at(const Matcher *matcher, FunctionId id);

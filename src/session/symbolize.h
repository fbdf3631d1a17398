/* Adds names and source lines to a draft, from files with its modules' build ids. */
#pragma once

#include "profile/draft.h"

typedef struct {
    unsigned modules;
    unsigned functions; /* that got a name */
    unsigned places;    /* that got lines */
    GPtrArray *lacking; /* the names of the modules that still have nameless functions; the caller frees the array */
} Symbolized;

bool symbolize_draft(Draft *draft, char *const *folders, Symbolized *result, GError **error);

/* The same from modules that are open already, by their build ids. */
void symbolize_from_modules(Draft *draft, GHashTable *found, Symbolized *result);

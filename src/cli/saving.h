/* What the commands that make a file from profiles share: where it goes, and what they say of it. */
#pragma once

#include "base/destination.h"
#include "report/stacks.h"

typedef struct {
    char *path;
    Destination *destination; /* NULL for standard output */
} Saving;

/* Takes "-" for standard output, and refuses to replace a profile or a program. */
bool saving_open(Saving *saving, const char *path, GError **error);
void saving_clear(Saving *saving);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Saving, saving_clear)

/* The profile's own name in the current folder, with another ending. The caller frees it. */
char *saving_default_path(const char *profile_path, const char *ending);

/* Writes the bytes, and returns what to print on standard output. Where they go there, the rest is said on standard
 * error. */
char *saving_finish(const Saving *saving, GBytes *bytes, Folding folding, bool json, GError **error);

/* Checks each table of a foreign file before the first query reads it, so that opening a large profile stays quick.
 *
 * A table must hold plain columns, or reading it would run the file's expressions. It must have the key that our joins
 * rely on, and pages that form a tree: pages that are reached twice can give a small file endless rows.
 * Private to this folder. Use it from one thread. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

typedef struct Vetting Vetting;

Vetting *vetting_new(void);
void vetting_free(Vetting *vetting);

/* A statement that is being prepared will read this table or view. */
void vetting_note(Vetting *vetting, const char *name);

/* Checks those that were noted. Returns what is wrong with one, which the caller frees; or NULL. */
char *vetting_find_fault(Vetting *vetting, sqlite3 *db);

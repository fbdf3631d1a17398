/* The layout of a profile. Tables whose names start with an underscore are private, and views present them.
 * A change that would break a reader of older files needs a new PROFILE_VERSION. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    PROFILE_APPLICATION_ID = 0x536f6e64, /* "Sond" */
    PROFILE_VERSION = 5,
};

/* Which private tables a profile has, beyond those that all have. */
typedef enum {
    LAYOUT_PLAIN,
    LAYOUT_COUNTED,
    LAYOUT_FLOW,
} Layout;

typedef struct {
    const char *name;
    const char *columns;        /* where the selects don't name them */
    const char *select;         /* NULL for no rows */
    const char *select_counted; /* where it differs in that layout */
    const char *select_flow;
    bool is_packed; /* in a profile of counts, a virtual table stands in its place */
} SchemaView;

extern const char schema_tables[];       /* SQL that creates them */
extern const char schema_count_tables[]; /* those that only that layout has */
extern const char schema_flow_tables[];

/* Every profile has the views of both lists. A list ends with a NULL name. */
extern const SchemaView schema_views[];
extern const SchemaView schema_flow_views[];

/* Appends SQL that creates the views: in the file, or for one connection. */
void schema_append_stored_views(GString *sql, const SchemaView *views, Layout layout);
void schema_append_temporary_views(GString *sql, const SchemaView *views, Layout layout);

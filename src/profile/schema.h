/* The layout of a profile. Tables whose names start with an underscore are private, and views present them.
 * A change that would break a reader of older files needs a new PROFILE_VERSION. */
#pragma once

#include <stdbool.h>

enum {
    PROFILE_APPLICATION_ID = 0x536f6e64, /* "Sond" */
    PROFILE_VERSION = 3,
};

typedef struct {
    const char *name;
    const char *select;
    const char *select_counted; /* where it differs in a profile of counts */
    bool is_packed;             /* in a profile of counts, a virtual table stands in its place */
} SchemaView;

extern const char schema_tables[];       /* SQL that creates them */
extern const char schema_count_tables[]; /* those that only a profile of counts has */
extern const SchemaView schema_views[];  /* ends with a NULL name */

/* Laid over a file of an older format, these make it look like one of today's. */
extern const SchemaView schema_format_1_views[];
extern const SchemaView schema_format_2_views[];

static inline const char *schema_view_select(const SchemaView *view, bool is_counted)
{
    return is_counted && view->select_counted ? view->select_counted : view->select;
}

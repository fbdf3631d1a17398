/* The layout of a profile. Tables whose names start with an underscore are private, and views present them.
 * A change that would break a reader of older files needs a new PROFILE_VERSION. */
#pragma once

enum {
    PROFILE_APPLICATION_ID = 0x536f6e64, /* "Sond" */
    PROFILE_VERSION = 2,
};

typedef struct {
    const char *name;
    const char *select;
} SchemaView;

extern const char schema_tables[];      /* SQL that creates them */
extern const SchemaView schema_views[]; /* ends with a NULL name */

/* Laid over a file of format 1, these make it look like one of today's. */
extern const SchemaView schema_format_1_views[];

enum {
    HEADER_APPLICATION_ID = 68 /* where SQLite keeps it in the file */
};

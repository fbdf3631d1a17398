/* Reads a profile that may come from anywhere. It writes nothing, and runs nothing that the file defines.
 * Free a profile's queries before the profile. Use it from one thread. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

typedef struct Profile Profile;

Profile *profile_open(const char *path, GError **error);
/* For a profile that this process has just built, and so needs no vetting. `name` is what messages call it. */
Profile *profile_open_bytes(GBytes *image, const char *name, GError **error);
void profile_close(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_close)

const char *profile_name(const Profile *profile);
/* Whether it holds the counts of `sonde count`. */
bool profile_is_counted(const Profile *profile);
/* Whether it holds the loops and graphs of `sonde flow`. */
bool profile_is_flow(const Profile *profile);

/* A prepared statement, whose rows are read with sqlite3_column_*(). */
typedef sqlite3_stmt Query;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, sqlite3_finalize)

/* One of sonde's own queries. If it fails it has no rows, and profile_check() says why. */
Query *profile_query(Profile *profile, const char *sql);

/* The first cell of such a query; 0 for NULL, or without a row. */
int64_t profile_number(Profile *profile, const char *sql);

/* Moves to the next row. False at the end, or on a failure, which profile_check() then reports. */
bool profile_next_row(Profile *profile, Query *query);

/* Records that rows contradict each other, as if a query had failed. */
void profile_mark_damaged(Profile *profile, const char *cause);
/* The same for a counted block that could not be decoded. */
void profile_mark_undecoded(Profile *profile, bool is_bytecode);

/* The same if the mode that `run` states, which may be NULL, promises tables that the file lacks. */
void profile_expect_mode(Profile *profile, const char *mode);

/* Fails if any query has. Call it before trusting what was read. */
bool profile_check(const Profile *profile, GError **error);

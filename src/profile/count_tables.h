/* The public tables `contexts`, `calls` and `blocks` of a profile of counts, as virtual tables over its chunks. */
#pragma once

#include "profile/reader.h"

/* Makes them temporary tables of the profile's connection. Returns an SQLite result code. */
int count_tables_create(Profile *profile, sqlite3 *db);

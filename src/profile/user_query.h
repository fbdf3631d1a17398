/* Prepares a query that a user typed. */
#pragma once

#include "profile/reader.h"

/* One statement that only reads. An error for a wrong name lists the right ones. */
Query *profile_user_query(Profile *profile, const char *sql, GError **error);

/* The inside of an open profile. Private to this folder. */
#pragma once

#include "profile/count_reader.h"
#include "profile/schema.h"
#include "profile/vetting.h"

struct Profile {
    sqlite3 *db;
    char *name;
    GBytes *image; /* of a profile in memory */
    GError *failure;
    Layout layout;
    CountReader *counts;
    Vetting *vetting;
};

/* Checks the tables that the statement which was last prepared will read. A fault is left for profile_check(). */
bool profile_vet_tables(Profile *profile);

/* Unpacks a profile's counts, each part when it is first needed. Every id in what it gives refers to a row that
 * exists. Damage is left for profile_check(), and a damaged part may lack rows. Use it from one thread. */
#pragma once

#include "profile/count_rows.h"
#include "profile/reader.h"

typedef struct CountReader CountReader;

CountReader *count_reader_new(Profile *profile);
void count_reader_free(CountReader *reader);

/* The profile's own. */
CountReader *profile_counts(Profile *profile);

/* The name of each function, by id less one. */
const GPtrArray *count_reader_function_names(CountReader *reader);

/* With the blocks, their bytes and their lines. */
const Counts *count_reader_code(CountReader *reader);

/* With the contexts and the folded calls. */
const Counts *count_reader_tree(CountReader *reader);

/* Unpacks the code and the tree too. */
BlockCursor count_reader_blocks_of(CountReader *reader, ContextId context);

/* Unpacks everything and hands it over. */
Counts *count_reader_take_all(Profile *profile);

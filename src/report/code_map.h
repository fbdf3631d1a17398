/* A counted profile's blocks, found by function. It borrows the profile. */
#pragma once

#include "profile/count_reader.h"
#include "profile/grouping.h"
#include "profile/place.h"
#include "report/document.h"

typedef struct {
    const Counts *counts;
    Grouping blocks; /* by function */
} CodeMap;

CodeMap code_map_read(Profile *profile);
void code_map_clear(CodeMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeMap, code_map_clear)

/* 0 if the instruction has none. */
LineId code_map_line_at(const CodeMap *map, Place place);

/* Sets two fields of a row to the file and the number of a line, or to null. */
void code_map_describe_line(const CodeMap *map, LineId line, json_t *row, const char *file_key, const char *line_key);

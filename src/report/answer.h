/* The answer to a user's SQL query, as text. */
#pragma once

#include "profile/reader.h"

typedef enum {
    ANSWER_TABLE,
    ANSWER_JSON,
    ANSWER_CSV,           /* RFC 4180, with text byte for byte */
    ANSWER_PRINTABLE_CSV, /* the same for a terminal */
} AnswerFormat;

/* The caller frees the text. A query that fails halfway gives none. */
char *report_answer(Profile *profile, const char *sql, AnswerFormat format, GError **error);

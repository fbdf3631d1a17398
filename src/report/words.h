/* Names and phrases as the reports print them. Whatever these functions return or append is printable. */
#pragma once

#include "base/text.h"
#include "report/document.h"
#include "report/name_fit.h"

enum {
    NAME_WIDTH_IN_TABLE = 52,
    NAME_WIDTH_IN_LINE = 72,
    MODULE_WIDTH = 24,
};

/* A row's field as name_fit() gives it, or NULL if it has none. */
char *field_name(const json_t *row, const char *key, size_t width);
/* "decimal.c:77". The caller frees it. */
char *source_fit(const char *path, uint64_t line);
/* The same from a row's `file` and `line`, or NULL. */
char *field_source(const json_t *row);
/* A row's `calls`, marked unless `exact`: "9,140", "~9,140", or "9,140+" where inlined copies went uncounted. */
ShortText field_calls(const json_t *row);

void append_printable(GString *out, const char *foreign);
/* "a, b, c and 4 more", from the field `key` of each row. */
void append_names(GString *out, const json_t *rows, const char *key);
/* "1 thread", "1,200 threads" */
void append_counted(GString *out, uint64_t count, const char *one, const char *many);
/* "1 instruction", "1,200 bytecodes" */
void append_instructions(GString *out, uint64_t count, bool are_bytecodes);
/* For a column's title. */
static inline const char *instructions_word(bool are_bytecodes)
{
    return are_bytecodes ? "bytecodes" : "instructions";
}
/* Explains the marks that field_calls() gives these rows, if it gives any. */
void append_calls_legend(GString *out, const json_t *rows);
void append_no_samples(GString *out);
void append_no_instructions(GString *out);
void append_no_lines(GString *out);
/* The sentence that says what a report's shares are of. */
void append_share_basis(GString *out, const json_t *document);
/* Starts a paragraph: one empty line, however often it is called. */
void append_break(GString *out);
/* The line under a table that was cut at its limit, from the document's count of rows left out. */
void append_omitted(GString *out, const json_t *document, const char *key, const char *one, const char *many);

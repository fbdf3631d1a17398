/* A report as JSON. Each view builds one from the profile and writes its text from that, so the two always agree. */
#pragma once

#include "profile/reader.h"

#include <jansson.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* NULL becomes null. Text that is not UTF-8 is stored as text_printable() writes it. */
json_t *document_string(const char *foreign);
/* What is not finite becomes null. */
json_t *document_real(double value);

/* A cell of the current row as text, a blob in hexadecimal; or NULL. The caller frees it. */
char *document_cell_text(Query *query, int column);
json_t *document_cell(Query *query, int column);
/* The current row as an object. A name that repeats gets its column's number: "id", "id:3". */
json_t *document_row(Query *query);
/* Every row of a query, as an array of objects. The format's arguments must be numbers. */
json_t *document_select(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The first cell of a query as a number, or NaN. */
double document_select_number(Profile *profile, const char *sql);

/* A field that is missing, null or of another type reads as NaN, 0 or the fallback. */
double field_number(const json_t *object, const char *key);
uint64_t field_count(const json_t *object, const char *key);
const char *field_text(const json_t *object, const char *key, const char *fallback);

/* Appends pure ASCII, which no terminal acts on. `flags` are jansson's. */
void document_dump(const json_t *document, size_t flags, GString *out);

/* Figures and foreign names as people read them. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Returned by value, so that it can stand in an argument list: printf("%s", text_count(n).text). */
typedef struct {
    char text[32];
} ShortText;

ShortText text_count(uint64_t count); /* 9,140 */
ShortText text_duration(double ns);   /* 148 ns, 4.1 ms, 8.0 s */
ShortText text_rate(double per_s);    /* 12/s, 9,140/s, 4.2 M/s */
ShortText text_percent(double share); /* <0.01%, 0.35%, 1.9%, 31% */
ShortText text_bytes(uint64_t bytes); /* 12 MB */

/* A copy that is valid UTF-8 and cannot drive a terminal: control characters and stray bytes become \xNN. */
char *text_printable(const char *foreign);

/* The JVM's form of UTF-8 has two surrogates of three bytes each for a character that UTF-8 has in four.
 * Any thread may call these. */
#pragma once

/* Changes the text in place, and returns it. */
char *spelling_from_java(char *text);

/* The caller frees the result. */
char *spelling_to_java(const char *text);

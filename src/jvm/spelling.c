#include "jvm/spelling.h"

#include <glib.h>

enum {
    SURROGATE_BYTES = 3,
    PAIR_BYTES = 2 * SURROGATE_BYTES,
};

/* Of the character that two surrogates stand for, which the caller frees; or NULL. */
static char *pair_in_utf8(const char *at)
{
    if (strnlen(at, PAIR_BYTES) < PAIR_BYTES || at[0] != '\xed' || at[SURROGATE_BYTES] != '\xed')
        return NULL;
    const gunichar2 pair[] = {(gunichar2)g_utf8_get_char(at), (gunichar2)g_utf8_get_char(at + SURROGATE_BYTES)};
    return g_unichar_type(pair[0]) == G_UNICODE_SURROGATE ? g_utf16_to_utf8(pair, 2, NULL, NULL, NULL) : NULL;
}

char *spelling_from_java(char *text)
{
    char *out = text;
    for (const char *at = text; *at;) {
        g_autofree char *character = pair_in_utf8(at);
        if (character) {
            out = stpcpy(out, character);
            at += PAIR_BYTES;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    return text;
}

char *spelling_to_java(const char *text)
{
    g_autofree gunichar2 *units = g_utf8_to_utf16(text, -1, NULL, NULL, NULL);
    GString *java = g_string_new(units ? NULL : text);
    for (const gunichar2 *unit = units; unit && *unit; unit++)
        g_string_append_unichar(java, *unit);
    return g_string_free(java, FALSE);
}

#include "base/text.h"

#include <math.h>

G_GNUC_PRINTF(1, 2) static ShortText short_text(const char *format, ...)
{
    ShortText result;
    va_list args;
    va_start(args, format);
    g_vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

/* At least two significant digits, and no fraction from ten up. */
static ShortText with_unit(double value, const char *unit)
{
    int decimals = value >= 9.95 || value == 0 ? 0 : value >= 0.995 ? 1 : 2;
    return short_text("%.*f%s", decimals, value, unit);
}

ShortText text_count(uint64_t count)
{
    ShortText digits = short_text("%" G_GUINT64_FORMAT, count);
    ShortText grouped = {0};
    size_t length = strlen(digits.text);
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = digits.text[from];
    }
    return grouped;
}

ShortText text_duration(double ns)
{
    if (ns > 0 && ns < 0.995)
        return short_text("<1 ns");
    if (ns < 999.5)
        return with_unit(ns, " ns");
    if (ns < 999.5e3)
        return with_unit(ns / 1e3, " µs");
    return ns < 999.5e6 ? with_unit(ns / 1e6, " ms") : with_unit(ns / 1e9, " s");
}

ShortText text_rate(double per_s)
{
    if (per_s >= 1e6)
        return with_unit(per_s / 1e6, " M/s");
    return per_s >= 10 ? short_text("%s/s", text_count((uint64_t)llround(per_s)).text) : with_unit(per_s, "/s");
}

ShortText text_percent(double share)
{
    return share > 0 && share < 0.00005 ? short_text("<0.01%%") : with_unit(share * 100, "%");
}

ShortText text_bytes(uint64_t bytes)
{
    return bytes < 1000000 ? with_unit((double)bytes / 1e3, " kB") : with_unit((double)bytes / 1e6, " MB");
}

char *text_printable(const char *foreign)
{
    GString *safe = g_string_new(NULL);
    for (const char *at = foreign; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(safe, character);
            at = g_utf8_next_char(at);
        } else {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*at++);
        }
    }
    return g_string_free(safe, FALSE);
}

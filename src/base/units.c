#include "base/units.h"

#include "base/clock.h"

#include <math.h>

#define LONGEST_DAYS 365

char *split_unit(const char *text, double *number)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && isfinite(*number) ? g_strstrip(g_ascii_strdown(end, -1)) : NULL;
}

/* 0 for what is none. */
static int64_t time_unit_ns(const char *word)
{
    static const struct {
        const char *spellings;
        int64_t ns;
    } units[] = {
        {" ns nsec nanosecond nanoseconds ", 1},
        {" us µs μs usec microsecond microseconds ", MICROSECONDS},
        {" ms msec millisecond milliseconds ", MILLISECONDS},
        {" s sec secs second seconds ", SECONDS},
        {" m min mins minute minutes ", 60 * SECONDS},
        {" h hr hrs hour hours ", HOURS},
        {" d day days ", DAYS},
    };
    g_autofree char *spaced = g_strdup_printf(" %s ", word);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strstr(units[i].spellings, spaced))
            return units[i].ns;
    return 0;
}

/* NAN if it is no duration. */
static double add_up_duration_ns(const char *text, int64_t bare_unit_ns)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    double total_ns = 0;
    char *at = lower;
    do {
        char *unit;
        double number = g_ascii_strtod(at, &unit);
        if (unit == at || !isfinite(number))
            return NAN;
        while (g_ascii_isspace(*unit))
            unit++;
        size_t length = strcspn(unit, G_CSET_DIGITS ". ");
        g_autofree char *word = g_strndup(unit, length);
        int64_t unit_ns = *unit || at != lower ? time_unit_ns(word) : bare_unit_ns;
        total_ns += unit_ns ? number * (double)unit_ns : NAN;
        at = unit + length;
    } while (*at);
    return total_ns;
}

bool duration_parse(const char *option, const char *text, int64_t bare_unit_ns, int64_t *ns, GError **error)
{
    double total_ns = add_up_duration_ns(text, bare_unit_ns);
    if (isnan(total_ns))
        return fail(error, SONDE_ERROR_USAGE, "%s '%s' is no time; give a number and its unit, as in 250ms, 10s or 1m",
                    option, text);
    if (total_ns < 1 || total_ns > LONGEST_DAYS * DAYS)
        return fail(error, SONDE_ERROR_USAGE, "%s %s is out of range; give more than 0, and at most %d days", option,
                    text, LONGEST_DAYS);
    *ns = (int64_t)total_ns;
    return true;
}

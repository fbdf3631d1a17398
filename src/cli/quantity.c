#include "cli/quantity.h"

#include "budget/ledger.h"
#include "sample/recorder.h"

#define LEAST_BUDGET_PERCENT 0.1
#define MOST_BUDGET_PERCENT 1000.0

/* Returns what follows the number, without white space, or NULL if the text doesn't start with one. */
static char *split_unit(const char *text, double *number)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && isfinite(*number) ? g_strstrip(g_ascii_strdown(end, -1)) : NULL;
}

bool budget_parse(const char *text, double *budget, GError **error)
{
    if (g_ascii_strcasecmp(text, "none") == 0) {
        *budget = BUDGET_NONE;
        return true;
    }
    double percent;
    g_autofree char *unit = split_unit(text, &percent);
    if (!unit || (*unit && !g_str_equal(unit, "%")))
        return fail(error, SONDE_ERROR_USAGE, "--budget '%s' is no slowdown; give a percentage such as 5%%, or none",
                    text);
    if (!*unit && percent > 0 && percent < 1)
        return fail(error, SONDE_ERROR_USAGE, "--budget %s could mean %g%% or %g%%; write one of those", text,
                    percent * 100, percent);
    if (percent < LEAST_BUDGET_PERCENT || percent > MOST_BUDGET_PERCENT)
        return fail(error, SONDE_ERROR_USAGE, "--budget %s is out of range; give %g%% to %g%%, or none", text,
                    LEAST_BUDGET_PERCENT, MOST_BUDGET_PERCENT);
    *budget = percent / 100;
    return true;
}

bool rate_parse(const char *text, double *rate_hz, GError **error)
{
    g_autofree char *unit = split_unit(text, rate_hz);
    bool is_thousands = unit && (g_str_equal(unit, "k") || g_str_equal(unit, "khz"));
    *rate_hz *= is_thousands ? 1000 : 1;
    if (!unit || (*unit && !is_thousands && !g_str_equal(unit, "hz")) || *rate_hz < 1 || *rate_hz > MOST_RATE_HZ)
        return fail(error, SONDE_ERROR_USAGE, "--rate '%s' is no sampling rate; give 1 to %g samples a second", text,
                    MOST_RATE_HZ);
    return true;
}

bool choice_parse(const char *option, const char *text, const char *const *choices, int *index, GError **error)
{
    for (*index = 0; choices[*index]; ++*index)
        if (g_ascii_strcasecmp(text, choices[*index]) == 0)
            return true;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    return fail(error, SONDE_ERROR_USAGE, "%s '%s' is unknown; give one of: %s", option, text, known);
}

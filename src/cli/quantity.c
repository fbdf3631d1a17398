#include "cli/quantity.h"

#include "base/text.h"
#include "budget/ledger.h"
#include "sample/recorder.h"

#define LEAST_BUDGET_PERCENT 0.1
#define MOST_BUDGET_PERCENT 1000.0

bool percent_parse(const char *option, const char *text, double *share, GError **error)
{
    double percent;
    g_autofree char *unit = split_unit(text, &percent);
    if (!unit || (*unit && !g_str_equal(unit, "%")) || percent < 0)
        return fail(error, SONDE_ERROR_USAGE, "%s '%s' is no slowdown; give a percentage such as 5%%", option, text);
    if (!*unit && percent > 0 && percent < 1)
        return fail(error, SONDE_ERROR_USAGE, "%s %s could mean %g%% or %g%%; write one of those", option, text,
                    percent * 100, percent);
    *share = percent / 100;
    return true;
}

bool budget_parse(const char *text, double *budget, GError **error)
{
    if (g_ascii_strcasecmp(text, "none") == 0) {
        *budget = BUDGET_NONE;
        return true;
    }
    if (!strpbrk(text, G_CSET_DIGITS))
        return fail(error, SONDE_ERROR_USAGE, "--budget '%s' is no slowdown; give a percentage such as 5%%, or none",
                    text);
    if (!percent_parse("--budget", text, budget, error))
        return false;
    if (*budget < LEAST_BUDGET_PERCENT / 100 || *budget > MOST_BUDGET_PERCENT / 100)
        return fail(error, SONDE_ERROR_USAGE, "--budget %s is out of range; give %g%% to %g%%, or none", text,
                    LEAST_BUDGET_PERCENT, MOST_BUDGET_PERCENT);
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

/* A comma that doesn't come before three digits may be a decimal one. */
static bool has_stray_comma(const char *text)
{
    for (const char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ','))
        if (strspn(comma + 1, G_CSET_DIGITS) != 3)
            return true;
    return false;
}

bool count_parse(const char *option, const char *text, uint64_t most, uint64_t *count, GError **error)
{
    g_auto(GStrv) groups = g_strsplit_set(text, ",_", -1);
    g_autofree char *ungrouped = g_strjoinv("", groups);
    double number;
    g_autofree char *unit = split_unit(ungrouped, &number);
    double scale = !unit                                                    ? NAN
                   : !*unit                                                 ? 1
                   : g_str_equal(unit, "k")                                 ? 1e3
                   : g_str_equal(unit, "m") || g_str_equal(unit, "million") ? 1e6
                                                                            : NAN;
    number *= scale;
    if (has_stray_comma(text) || !(number >= 1 && number <= (double)most && fabs(number - round(number)) < 1e-6))
        return fail(error, SONDE_ERROR_USAGE, "%s '%s' is no count; give a whole number from 1 to %s, as in 5000 or 4M",
                    option, text, text_count(most).text);
    *count = (uint64_t)llround(number);
    return true;
}

bool size_parse(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *bytes, GError **error)
{
    static const char prefixes[] = "kmgt";
    static const char *const endings[] = {"", "b", "i", "ib", NULL};
    double number;
    g_autofree char *unit = split_unit(text, &number);
    const char *prefix = unit && *unit ? strchr(prefixes, *unit) : NULL;
    if (!unit || !g_strv_contains(endings, unit + (prefix != NULL)))
        return fail(error, SONDE_ERROR_USAGE, "%s '%s' is no size; give a number and its unit, as in 500M or 2G",
                    option, text);
    number = ldexp(number, prefix ? 10 * (int)(prefix - prefixes + 1) : 0);
    if (number < (double)least || number > (double)most)
        return fail(error, SONDE_ERROR_USAGE, "%s %s is out of range; give %gM to %gG", option, text,
                    ldexp((double)least, -20), ldexp((double)most, -30));
    *bytes = (uint64_t)number;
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

bool pid_parse(const char *text, pid_t *pid, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    gint64 number;
    if (g_ascii_string_to_signed(digits, 10, 1, INT32_MAX, &number, NULL)) {
        *pid = (pid_t)number;
        return true;
    }
    if (*digits && strpbrk(digits, ", \n") && !digits[strspn(digits, G_CSET_DIGITS ", \n")])
        return fail(
            error, SONDE_ERROR_USAGE,
            "-p takes one process, and measures its descendants too; give the parent's id, as pgrep -o finds it");
    return fail(error, SONDE_ERROR_USAGE, "-p '%s' is no process id; give a number, as pgrep -o NAME prints it", text);
}

bool patterns_check(const char *option, char *const *patterns, GError **error)
{
    for (char *const *pattern = patterns; pattern && *pattern; pattern++)
        if (!**pattern || !g_utf8_validate(*pattern, -1, NULL))
            return fail(error, SONDE_ERROR_USAGE, "%s '%s' is no pattern; give a name, in which * and ? may stand",
                        option, *pattern);
    return true;
}

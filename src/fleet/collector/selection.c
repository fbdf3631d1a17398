#include "fleet/collector/selection.h"

#include "base/clock.h"
#include "base/units.h"
#include "fleet/wire.h"

static int64_t time_from_seconds(double seconds)
{
    double latest_s = (double)WIRE_LATEST_NS / SECONDS;
    double whole_s = (double)(int64_t)CLAMP(seconds, 0, latest_s);
    return (int64_t)whole_s * SECONDS + (int64_t)((CLAMP(seconds, 0, latest_s) - whole_s) * 1e6 + 0.5) * MICROSECONDS;
}

/* UTC unless it has a zone. A date may stand alone, seconds may be left out, and a query turns a plus into a space. */
static GDateTime *date_parse(const char *text)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d)(:[0-9.]+)?(?: ?UTC|(Z|[-+ ][0-9:]+))?)?\\z",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    guint count = g_strv_length(parts);
    g_autofree char *zone = g_strdelimit(g_ascii_strup(count > 4 ? parts[4] : "Z", -1), " ", '+');
    g_autofree char *whole = g_strconcat(parts[1], "T", count > 2 ? parts[2] : "00:00",
                                         count > 3 && *parts[3] ? parts[3] : ":00", zone, NULL);
    return g_date_time_new_from_iso8601(whole, NULL);
}

static bool time_parse(const char *name, const char *text, int64_t now_ns, int64_t *ns, GError **error)
{
    double seconds;
    int64_t ago_ns = 0;
    g_autofree char *unit = split_unit(text, &seconds);
    g_autoptr(GDateTime) date = date_parse(text);
    const char *span = text + (g_str_has_prefix(text, "now-") ? strlen("now-") : *text == '-');
    if (date)
        *ns = time_from_seconds((double)g_date_time_to_unix(date) + g_date_time_get_microsecond(date) / 1e6);
    else if (unit && !*unit && seconds >= 0)
        *ns = time_from_seconds(seconds);
    else if (g_str_equal(text, "now") || duration_parse(name, span, 0, &ago_ns, NULL))
        *ns = now_ns - ago_ns;
    else
        return fail(error, SONDE_ERROR_USAGE,
                    "%s=%s is no time; give 2026-03-01T12:00:00Z, Unix seconds, or how long ago, as in 90m or 7d", name,
                    text);
    return true;
}

static bool parameter_parse(const char *name, const char *value, int64_t now_ns, Selection *selection,
                            GStrvBuilder *labels, GError **error)
{
    char **text = g_str_equal(name, "service")   ? &selection->source.service
                  : g_str_equal(name, "version") ? &selection->source.version
                                                 : NULL;
    if (g_str_equal(name, "from") || g_str_equal(name, "to"))
        return !*value ||
               time_parse(name, value, now_ns, *name == 'f' ? &selection->from_ns : &selection->to_ns, error);
    if (!text && !g_str_equal(name, "label"))
        return fail(error, SONDE_ERROR_USAGE, "'%s' is no parameter; there are service, version, label, from and to",
                    name);
    if (text && *text)
        return fail(error, SONDE_ERROR_USAGE, "give %s once", name);
    if (text)
        *text = g_strdup(value);
    else if (*value)
        g_strv_builder_add(labels, value);
    return true;
}

static bool selection_check(Selection *selection, GError **error)
{
    Source *source = &selection->source;
    if (!source->service || !*source->service)
        return fail(error, SONDE_ERROR_USAGE, "name a service, as in ?service=orders; the page at / lists them");
    if (selection->from_ns >= selection->to_ns)
        return fail(error, SONDE_ERROR_USAGE, "the range is empty: from must be before to");
    return source_check(source, error);
}

/* A form cannot leave a field out. So an empty time or label counts as none, and so does a version of *. */
bool selection_parse(char *const *parameters, int64_t now_ns, Selection *selection, GError **error)
{
    *selection = (Selection){.from_ns = -1, .to_ns = now_ns};
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    for (; *parameters; parameters += 2)
        if (!parameter_parse(parameters[0], parameters[1], now_ns, selection, labels, error))
            return false;
    selection->source.labels = g_strv_builder_end(labels);
    if (g_strcmp0(selection->source.version, "*") == 0)
        g_clear_pointer(&selection->source.version, g_free);
    if (selection->from_ns < 0)
        selection->from_ns = MAX(selection->to_ns - HOURS, 0);
    return selection_check(selection, error);
}

void selection_clear(Selection *selection)
{
    source_clear(&selection->source);
}

char *unix_time_text(int64_t ns)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(ns / SECONDS);
    return g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ");
}

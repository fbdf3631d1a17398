#include "fleet/collector/profiles.h"

#include "base/clock.h"
#include "profile/image.h"
#include "report/export/export.h"
#include "report/page/page.h"

static GBytes *as_pprof(Profile *profile, GError **error)
{
    return export_profile(profile, EXPORT_PPROF, TIME_RUNNING, &(Folding){0}, error);
}

/* The paths of source files come from others, so their text is not shown. */
static GBytes *as_page(Profile *profile, GError **error)
{
    return page_of_profile(profile, false, &(Folding){0}, error);
}

typedef struct {
    const char *ending, *type;
    GBytes *(*convert)(Profile *profile, GError **error);
} Format;

static const Format formats[] = {
    {".sonde", "application/vnd.sqlite3", NULL},
    {".pb.gz", "application/octet-stream", as_pprof},
    {".html", "text/html; charset=utf-8", as_page},
};

static const Format *format_of(const char *path, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(path + strlen(PROFILE_PATH), formats[i].ending))
            return &formats[i];
    g_set_error(error, WIRE_ERROR, HTTP_NOT_FOUND,
                "there is no such format; ask for " PROFILE_PATH ".sonde, .pb.gz or .html");
    return NULL;
}

static GBytes *write_as(const Format *format, const Draft *draft, const char *name, GError **error)
{
    g_autoptr(GBytes) image = image_build(draft, error);
    if (!image || !format->convert)
        return g_steal_pointer(&image);
    g_autoptr(Profile) profile = profile_open_bytes(image, name, error);
    return profile ? format->convert(profile, error) : NULL;
}

static void answer(Exchange *exchange, const Format *format, const char *name, GBytes *body)
{
    g_autofree char *disposition = g_strdup_printf(
        "%s; filename=\"%s%s\"", format->convert == as_page ? "inline" : "attachment", name, format->ending);
    exchange_add_header(exchange, "Content-Disposition", disposition);
    exchange_add_header(exchange, "Cache-Control", "no-store");
    exchange_answer(exchange, HTTP_OK, format->type, body);
}

bool profile_serve(DebugCache *cache, Store *store, Exchange *exchange, GError **error)
{
    const Format *format = format_of(exchange->path, error);
    g_auto(GStrv) parameters = exchange_parameters(exchange);
    g_auto(Selection) selection = {0};
    if (!format || !selection_parse(parameters, clock_read_ns(CLOCK_REALTIME), &selection, error))
        return false;
    g_autofree char *name =
        g_strcanon(g_strdup(selection.source.service), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '_');
    g_autoptr(Merge) merge = store_merge(store, &selection, error);
    g_autoptr(Draft) draft = merge ? merge_rebuild(merge, &selection, error) : NULL;
    bool is_named = draft && debug_cache_symbolize(cache, store, merge->digest, draft, error);
    g_autoptr(GBytes) body = is_named ? write_as(format, draft, name, error) : NULL;
    if (body)
        answer(exchange, format, name, body);
    return body != NULL;
}

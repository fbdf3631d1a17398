#include "fleet/collector/index_page.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "base/scoped.h"
#include "base/text.h"
#include "fleet/collector/inventory.h"

#include <inttypes.h>

EMBED(index_style, INDEX_STYLE_PATH);

enum {
    MOST_SERVICES = 500,
    MOST_ROWS = 10,
    MOST_CHOICES = 100,
};

/* Escapes every argument. Links are relative, so that a proxy may serve the collector under a path. */
G_GNUC_PRINTF(2, 3) static void put(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *html = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, html);
}

static void put_age(GString *out, int64_t unix_ns)
{
    g_autofree char *date = unix_time_text(unix_ns);
    int64_t age_ns = MAX(clock_read_ns(CLOCK_REALTIME) - unix_ns, 0);
    int64_t unit_ns = age_ns >= 2 * DAYS        ? DAYS
                      : age_ns >= 2 * HOURS     ? HOURS
                      : age_ns >= 120 * SECONDS ? 60 * SECONDS
                                                : SECONDS;
    const char *unit = unit_ns == DAYS ? "days" : unit_ns == HOURS ? "hours" : unit_ns == SECONDS ? "s" : "min";
    put(out, "<time title=\"%s\">%" PRId64 " %s ago</time>", date, age_ns / unit_ns, unit);
}

static void put_rest(GString *out, guint count, guint shown)
{
    if (count > shown)
        put(out, "<p><small>And %s more.</small>", text_count(count - shown).text);
}

static void put_version(GString *out, const char *service, const Presence *version)
{
    g_autofree char *shown = text_printable(*version->name ? version->name : "(none)");
    g_autofree char *query = g_uri_escape_string(service, NULL, FALSE);
    g_autofree char *name = g_uri_escape_string(version->name, NULL, FALSE);
    put(out, "<tr><td>%s<td>%s<td>", shown, text_count(version->devices).text);
    put_age(out, version->last_start_ns);
    put(out, "<td>");
    static const char *const links[][2] = {{"html", "Report"}, {"sonde", ".sonde"}, {"pb.gz", "pprof"}};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        put(out, "<a href=\"v1/profile.%s?service=%s&amp;version=%s&amp;to=%" PRId64 "\">%s</a> ", links[i][0], query,
            name, version->last_start_ns / SECONDS + 1, links[i][1]);
}

static void put_choice(GString *out, const Presence *choice, const char *name)
{
    g_autofree char *shown = text_printable(*name ? name : "(none)");
    put(out, "<option value=\"%s\">%s · %s", choice->name, shown, text_count(choice->devices).text);
}

static GTreeNode *next_of_key(GTreeNode *node, const char *first, size_t key_length)
{
    node = g_tree_node_next(node);
    return node && strncmp(g_tree_node_key(node), first, key_length + 1) == 0 ? node : NULL;
}

/* A list of the key's values, or a field where there are too many. Returns the next key's first label. */
static GTreeNode *put_label(GString *out, GTreeNode *first)
{
    const char *example = g_tree_node_key(first);
    size_t length = strcspn(example, "=");
    g_autofree char *key = g_strndup(example, length);
    g_autofree char *shown = text_printable(key);
    GTreeNode *last = first;
    guint count = 1;
    for (GTreeNode *next; (next = next_of_key(last, example, length)); last = next)
        count++;
    if (count > MOST_CHOICES) {
        put(out, "<label>%s (%s values)<input name=\"label\" placeholder=\"%s\"></label>", shown,
            text_count(count).text, example);
        return g_tree_node_next(last);
    }
    put(out, "<label>%s<select name=\"label\"><option value=\"\">Any", shown);
    for (GTreeNode *node = first; node; node = next_of_key(node, example, length))
        put_choice(out, g_tree_node_value(node), (const char *)g_tree_node_key(node) + length + 1);
    put(out, "</select></label>");
    return g_tree_node_next(last);
}

static void put_form(GString *out, const ServiceInventory *service, const GPtrArray *versions)
{
    put(out, "<form action=\"v1/profile.html\"><input type=\"hidden\" name=\"service\" value=\"%s\">",
        service->whole.name);
    put(out, "<label>Version<select name=\"version\"><option value=\"*\">Any");
    for (guint i = 0; i < MIN(versions->len, MOST_CHOICES); i++)
        put_choice(out, versions->pdata[i], ((const Presence *)versions->pdata[i])->name);
    put(out, "</select></label>");
    GTreeNode *label = g_tree_node_first(service->labels);
    for (int keys = 0; label && keys < MOST_LABELS; keys++)
        label = put_label(out, label);
    put(out, "<label>From<input name=\"from\" value=\"1h\" size=\"10\"></label>"
             "<label>To<input name=\"to\" value=\"now\" size=\"10\"></label>"
             "<span><button>Report</button> <button formaction=\"v1/profile.sonde\">.sonde</button>"
             " <button formaction=\"v1/profile.pb.gz\">pprof</button></span></form>");
}

static void put_service(GString *out, const ServiceInventory *service)
{
    g_autofree char *shown = text_printable(service->whole.name);
    g_autoptr(GPtrArray) versions = presences_by_recency(service->versions);
    put(out, "<section><h2>%s <small>%s %s</small></h2>", shown, text_count(service->whole.devices).text,
        service->whole.devices == 1 ? "device" : "devices");
    put(out, "<table><tr><th>Version<th>Devices<th>Last batch began<th>The hour up to then");
    for (guint i = 0; i < MIN(versions->len, MOST_ROWS); i++)
        put_version(out, service->whole.name, versions->pdata[i]);
    put(out, "</table>");
    put_rest(out, versions->len, MOST_ROWS);
    put_form(out, service, versions);
    put(out, "</section>\n");
}

static void put_services(GString *out, GTree *inventory)
{
    GTreeNode *node = g_tree_node_first(inventory);
    for (int i = 0; node && i < MOST_SERVICES; i++, node = g_tree_node_next(node))
        put_service(out, g_tree_node_value(node));
    put_rest(out, g_tree_nnodes(inventory), MOST_SERVICES);
    if (g_tree_nnodes(inventory) > 0)
        put(out,
            "<p><small>A time is how long ago (90m, 7d), a date (2026-03-01 12:00, in UTC) or Unix seconds. The figure "
            "beside a choice is its number of devices.</small>");
    else
        put(out, "<section><h2>Nothing has come yet</h2>On a device, with this page's address for URL: "
                 "<code>sonde watch --send URL -- PROGRAM</code></section>");
}

static void put_debug_files(GString *out, const GArray *files)
{
    put(out, "<section><h2>Debug files</h2>");
    if (files->len > 0)
        put(out, "<table><tr><th colspan=\"2\">Build id<th>Uploaded<th>Size");
    for (guint i = 0; i < MIN(files->len, MOST_ROWS); i++) {
        const DebugFile *file = &g_array_index(files, DebugFile, i);
        put(out, "<tr><td colspan=\"2\"><code>%s</code><td>", file->build_id);
        put_age(out, file->received_ns);
        put(out, "<td>%s", text_bytes(file->bytes).text);
    }
    if (files->len > 0)
        put(out, "</table>");
    put_rest(out, files->len, MOST_ROWS);
    put(out, "<p><small>To name the functions of a stripped program: <code>curl -T PROGRAM.debug "
             "URL/v1/debug</code></small></section>");
}

bool index_page_serve(Store *store, Exchange *exchange, GError **error)
{
    g_autoptr(GArray) sightings = store_sightings(store, error);
    g_autoptr(GArray) files = sightings ? store_debug_files(store, error) : NULL;
    if (!files)
        return false;
    g_autoptr(GTree) inventory = inventory_new(sightings);
    GString *out = g_string_new("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                                "<link rel=\"icon\" href=\"data:,\">\n<title>Sonde collector</title>\n<style>\n");
    g_string_append_len(out, (const char *)index_style, index_style_end - index_style);
    put(out, "</style>\n<header><h1>Sonde collector</h1><a href=\"metrics\">Metrics</a><a "
             "href=\"health\">Health</a></header>\n");
    put_services(out, inventory);
    put_debug_files(out, files);
    g_autoptr(GBytes) page = g_string_free_to_bytes(out);
    exchange_add_header(
        exchange, "Content-Security-Policy",
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'");
    exchange_add_header(exchange, "Cache-Control", "no-store");
    exchange_answer(exchange, HTTP_OK, "text/html; charset=utf-8", page);
    return true;
}

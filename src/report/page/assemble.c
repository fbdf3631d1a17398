#include "base/embedded.h"
#include "report/page/parts.h"

EMBED(page_style, PAGE_DIR "/page.css");
EMBED(page_script, PAGE_DIR "/page.js");

enum {
    SHA256_BYTES = 32
};

static char *script_hash(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, page_script, page_script_end - page_script);
    uint8_t digest[SHA256_BYTES];
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}

/* The policy has the browser refuse any request, and any script but ours. */
GBytes *page_assemble(const PageData *page)
{
    g_autofree char *hash = script_hash();
    g_autofree char *data = page_data_encode(page);
    g_autofree char *title = g_markup_escape_text(field_text(page->document, "title", ""), -1);
    GString *out = g_string_new(NULL);
    g_string_printf(out,
                    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:;"
                    " style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<link rel=\"icon\" href=\"data:,\">\n<title>%s · Sonde</title>\n<style>\n",
                    hash, title);
    g_string_append_len(out, (const char *)page_style, page_style_end - page_style);
    g_string_append(out, "</style>\n<noscript>This page needs JavaScript.</noscript>\n"
                         "<script id=\"data\" type=\"application/gzip\">");
    g_string_append(out, data);
    g_string_append(out, "</script>\n<script type=\"module\">");
    g_string_append_len(out, (const char *)page_script, page_script_end - page_script);
    return g_string_free_to_bytes(g_string_append(out, "</script>\n</html>\n"));
}

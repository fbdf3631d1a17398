/* The data goes in compressed and in base 64, so no name in it can be taken for markup. */
#include "base/embedded.h"
#include "base/gzip.h"
#include "base/text.h"
#include "report/page/parts.h"

EMBED(page_style, PAGE_DIR "/page.css");
EMBED(page_script, PAGE_DIR "/page.js");

enum {
    GZIP_LEVEL = 4,
    SHA256_BYTES = 32,
};

json_t *printable_string(const char *foreign)
{
    g_autofree char *printable = text_printable(foreign);
    return json_string(printable);
}

static char *script_hash(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, page_script, page_script_end - page_script);
    uint8_t digest[SHA256_BYTES];
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}

static char *data_encode(const json_t *document)
{
    g_autoptr(GString) json = g_string_new(NULL);
    document_dump(document, JSON_COMPACT, json);
    g_autoptr(GBytes) packed = gzip_compress(json->str, json->len, GZIP_LEVEL);
    return g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}

/* The policy has the browser refuse any request, and any script but ours. */
GBytes *page_assemble(const json_t *document)
{
    g_autofree char *hash = script_hash();
    g_autofree char *data = data_encode(document);
    g_autofree char *title = g_markup_escape_text(field_text(document, "title", ""), -1);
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

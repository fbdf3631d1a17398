#include "report/page/parts.h"
#include "report/sections.h"

#include <string.h>

enum {
    MOST_FUNCTIONS = 200,
    MOST_CHARACTERS = 300, /* of a line */
};

/* A page is made to be passed on, and a profile from elsewhere could name a file of keys. */
static bool is_source(const char *path)
{
    static const char *const endings[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++",   "hh",     "hpp", "hxx", "tcc",
                                          "ipp", "inl", "inc", "def", "cu",  "m",     "s",      "asm", "rs",  "go",
                                          "f",   "for", "f90", "f95", "f03", "f08",   "java",   "kt",  "clj", "scala",
                                          "zig", "d",   "adb", "nim", "ml",  "swift", "groovy", "y",   "l",   NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(endings, ending);
}

static void file_limit_text(json_t *file, bool with_text)
{
    bool keeps_text = with_text && is_source(field_text(file, "file", ""));
    EACH_ROW (line, json_object_get(file, "lines")) {
        const char *text = field_text(line, "text", "");
        if (!keeps_text)
            json_object_set_new(line, "text", json_null());
        else if (g_utf8_strlen(text, -1) > MOST_CHARACTERS)
            json_object_set_new(
                line, "text",
                json_sprintf("%.*s…", (int)(g_utf8_offset_to_pointer(text, MOST_CHARACTERS) - text), text));
    }
    if (!keeps_text)
        json_object_set_new(file, "found", json_false());
}

json_t *page_sources(Profile *profile, bool with_text)
{
    json_t *functions = document_select(profile,
                                        "SELECT function_id FROM functions WHERE id IN (SELECT function_id FROM lines"
                                        " WHERE line > 0) ORDER BY self_instructions DESC, self_ns DESC, id LIMIT %d",
                                        MOST_FUNCTIONS);
    g_autoptr(json_t) document = json_pack("{sO}", "functions", functions);
    source_build(profile, 0, document);
    EACH_ROW (function, functions)
        EACH_ROW (file, json_object_get(function, "files"))
            file_limit_text(file, with_text);
    return functions;
}

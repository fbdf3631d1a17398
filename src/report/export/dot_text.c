#include "report/export/dot_text.h"

#include "report/words.h"

/* Graphviz reads entities there as well as escapes. */
void dot_append_line(GString *out, const char *foreign, size_t width)
{
    g_autofree char *fitted = name_fit(foreign, width);
    g_autoptr(GString) text = g_string_new(fitted);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    g_string_replace(text, "&", "&amp;", 0);
    g_string_append_printf(out, "%s\\n", text->str);
}

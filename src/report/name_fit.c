#include "report/name_fit.h"

#include "base/symbol_name.h"
#include "base/text.h"

#include <string.h>

enum {
    DEEPEST_BRACKETS_KEPT = 2
};

static size_t name_length(const char *name)
{
    return (size_t)g_utf8_strlen(name, -1);
}

static char *with_usual_spellings(const char *name)
{
    static const char *const spellings[][2] = {
        {"[abi:cxx11]", ""},
        {"std::__cxx11::", "std::"},
        {"std::__1::", "std::"},
        {"std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"},
        {"std::basic_string_view<char, std::char_traits<char> >", "std::string_view"},
        {"std::basic_istream<char, std::char_traits<char> >", "std::istream"},
        {"std::basic_ostream<char, std::char_traits<char> >", "std::ostream"},
    };
    char *shorter = g_strdup(name);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_auto(GStrv) pieces = g_strsplit(shorter, spellings[i][0], -1);
        g_free(shorter);
        shorter = g_strjoinv(spellings[i][1], pieces);
    }
    return shorter;
}

/* Back to the start of the template argument that holds `at`. */
static const char *argument_start(const char *name, const char *at)
{
    for (size_t depth = 0; at > name && (depth > 0 || !strchr("<(,", at[-1])); at--)
        depth += (size_t)(!!strchr(">)", at[-1]) - !!strchr("<(", at[-1]));
    return at + (*at == ' ');
}

/* The end of the first lambda's name: GCC's "main::{lambda()#1}", with any that it lies in, or clang's "main::$_0". */
static const char *lambda_end(const char *lambda)
{
    if (g_str_has_prefix(lambda, "::$_"))
        return lambda + strspn(lambda, ":$_0123456789");
    const char *end = strchr(lambda, '}');
    while (end && g_str_has_prefix(end, "}::operator()") && strstr(end, "::{lambda("))
        end = strchr(strstr(end, "::{lambda("), '}');
    return end ? end + 1 : NULL;
}

/* What runs in std::thread's or std::function's wrapper is the lambda among its template arguments. */
static char *as_its_lambda(const char *name)
{
    const char *lambda = name_hosts_closure(name) ? strstr(name, "::{lambda(") ?: strstr(name, "::$_") : NULL;
    const char *end = lambda ? lambda_end(lambda) : NULL;
    if (!end)
        return g_strdup(name);
    const char *start = argument_start(name, lambda);
    return g_strndup(start, (size_t)(end - start));
}

/* A Java method's name ends in the descriptor of its result, as in "(I)[Ljava/lang/String;". */
static char *without_result(const char *name)
{
    const char *end = strrchr(name, ')');
    const char *type = end ? end + 1 + strspn(end + 1, "[") : "";
    if (*type == 'L' ? g_str_has_suffix(type, ";") : strlen(type) == 1 && strchr("BCDFIJSVZ", *type))
        return g_strndup(name, (size_t)(end + 1 - name));
    return g_strdup(name_after_result(name));
}

/* Empties the brackets that lie inside `kept_depth` others. A name whose brackets don't close is left as it is. */
static char *collapsed(const char *name, size_t kept_depth)
{
    g_autoptr(GString) out = g_string_new(NULL);
    size_t depth = 0;
    for (const char *at = name; *at;) {
        size_t plain = name_false_brackets_length(name, at);
        if (!plain && depth > 0 && strchr(">)", *at))
            depth--;
        if (depth <= kept_depth)
            g_string_append_len(out, at, (gssize)MAX(plain, 1));
        if (!plain && strchr("<(", *at) && depth++ == kept_depth && !strchr(">)", at[1]))
            g_string_append(out, "…");
        at += MAX(plain, 1);
    }
    return g_strdup(depth == 0 ? out->str : name);
}

static char *without_qualifiers(const char *name)
{
    const char *lambda_call = g_strrstr(name, "}::operator()");
    const char *end = lambda_call && !strchr(lambda_call + 1, '}') ? lambda_call + 1 : strstr(name, " [clone ");
    char *shorter = g_strndup(name, end ? (size_t)(end - name) : strlen(name));
    if (g_str_has_suffix(shorter, ") const"))
        *strrchr(shorter, ' ') = '\0';
    return shorter;
}

/* The end of a qualified name says the most, so it gets two thirds of the room. */
static char *cut(const char *name, size_t width)
{
    size_t head = width / 3;
    const char *head_end = g_utf8_offset_to_pointer(name, (glong)head);
    const char *tail = g_utf8_offset_to_pointer(name, (glong)(name_length(name) - (width - head - 1)));
    if (g_str_has_prefix(tail, "…"))
        tail = g_utf8_next_char(tail);
    bool ends_in_gap = head_end > name && g_str_has_prefix(g_utf8_prev_char(head_end), "…");
    return g_strdup_printf("%.*s%s%s", (int)(head_end - name), name, ends_in_gap ? "" : "…", tail);
}

static void replace(char **name, char *shorter)
{
    g_free(*name);
    *name = shorter;
}

char *name_fit(const char *foreign, size_t width)
{
    static char *(*const first_steps[])(const char *name) = {with_usual_spellings, as_its_lambda, without_result};
    g_autofree char *fortran = name_of_fortran_symbol(foreign);
    char *name = text_printable(fortran ?: foreign);
    for (size_t i = 0; i < G_N_ELEMENTS(first_steps) && name_length(name) > width; i++)
        replace(&name, first_steps[i](name));
    for (int depth = DEEPEST_BRACKETS_KEPT; depth >= 0 && name_length(name) > width; depth--)
        replace(&name, collapsed(name, (size_t)depth));
    if (name_length(name) > width)
        replace(&name, without_qualifiers(name));
    if (name_length(name) > width)
        replace(&name, cut(name, width));
    return name;
}

#include "base/symbol_name.h"

#include <glib.h>
#include <string.h>

static size_t prefix_length(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
            return strlen(*prefixes);
    return 0;
}

/* A name that starts with '<' is Rust's "<Type as Trait>::method", whose brackets hold the part worth keeping. */
size_t name_false_brackets_length(const char *name, const char *at)
{
    static const char *const pieces[] = {
        "(anonymous namespace)",
        ".<init>",
        ".<clinit>",
        "->",
        "operator<=>",
        "operator<< ",
        "operator< ",
        "operator<<",
        "operator>>",
        "operator<",
        "operator>",
        "operator()",
        "operator ",
        NULL,
    };
    return prefix_length(at, pieces) ?: at == name && *at == '<';
}

/* Steps over one character or false bracket, and keeps count of the true ones that are open. */
static const char *step(const char *name, const char *at, size_t *depth)
{
    size_t plain = name_false_brackets_length(name, at);
    if (plain)
        return at + plain;
    *depth += *at == '<' || *at == '(';
    *depth -= *depth > 0 && (*at == '>' || *at == ')');
    return at + 1;
}

const char *name_after_result(const char *name)
{
    const char *start = name;
    size_t depth = 0;
    for (const char *at = name; *at; at = step(name, at, &depth)) {
        if (depth == 0 && *at == '(' && at > name && at[-1] == '>')
            return start;
        if (depth == 0 && *at == ' ' && !g_str_has_prefix(at, " const::"))
            start = at + 1;
    }
    return name;
}

/* Only the suffixes that compilers add count: in Go's names, dots are the programmer's, and in "libc.so.6@plt" a
 * file's. */
static bool is_clone_suffix(const char *dot)
{
    static const char *const kinds[] = {".constprop.", ".isra.",   ".part.",        ".lto_priv.", ".cold.",
                                        ".llvm.",      ".__uniq.", ".specialized.", "."};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(dot, kinds[i]) && g_ascii_isdigit(dot[strlen(kinds[i])]))
            return !strpbrk(dot, "+@");
    return false;
}

char *name_without_clone_suffix(const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    while (dot && !is_clone_suffix(dot))
        dot = strchr(dot + 1, '.');
    return dot && dot != symbol ? g_strndup(symbol, (size_t)(dot - symbol)) : g_strdup(symbol);
}

char *name_outline(const char *name)
{
    g_autofree char *fortran = name_of_fortran_symbol(name);
    const char *start = fortran ?: name_after_result(name);
    GString *outline = g_string_new(NULL);
    size_t depth = 0;
    for (const char *at = start, *next; *at; at = next) {
        bool was_outside = depth == 0;
        bool is_tag = g_str_has_prefix(at, "[abi:");
        next = is_tag ? at + strcspn(at, "]") : step(start, at, &depth);
        next += is_tag && *next;
        if (was_outside && *at == ' ' && at > start && at[-1] == ')' && !g_str_has_prefix(at, " const::"))
            break;
        if (was_outside && depth == 0 && !is_tag)
            g_string_append_len(outline, at, next - at);
    }
    return g_string_free(outline, FALSE);
}

/* Rust has a `std` too, and no parameters in its names. */
static bool is_in_std(const char *name)
{
    static const char *const spaces[] = {"std::", "__gnu_cxx::", NULL};
    return prefix_length(name_after_result(name), spaces) && strchr(name, '(');
}

bool name_hosts_closure(const char *name)
{
    if (!is_in_std(name))
        return false;
    g_autofree char *outline = name_outline(name);
    return g_str_has_suffix(outline, "::_M_run") || g_str_has_suffix(outline, "::_M_invoke") ||
           g_str_has_suffix(outline, "::__thread_proxy") || g_str_has_suffix(outline, "::__func::operator()");
}

bool name_is_cxx_library(const char *name)
{
    return is_in_std(name) && !name_hosts_closure(name);
}

char *name_of_fortran_symbol(const char *symbol)
{
    static const char infix[] = "_MOD_";
    const char *found = g_str_has_prefix(symbol, "__") && g_ascii_islower(symbol[2]) ? strstr(symbol, infix) : NULL;
    return found ? g_strdup_printf("%.*s::%s", (int)(found - symbol - 2), symbol + 2, found + strlen(infix)) : NULL;
}

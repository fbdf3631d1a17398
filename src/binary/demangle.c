#include "binary/demangle.h"

#include "base/symbol_name.h"

#include <glib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

static char *demangle_with(const char *symbol, int options)
{
    return (is_mangled(symbol) ? cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | options) : NULL) ?: g_strdup(symbol);
}

char *demangle(const char *symbol)
{
    return demangle_with(symbol, DMGL_PARAMS);
}

/* Only the suffixes that compilers add count: in Go's names, dots are the programmer's. */
static bool is_clone_suffix(const char *dot)
{
    static const char *const kinds[] = {".constprop.", ".isra.",   ".part.",        ".lto_priv.", ".cold.",
                                        ".llvm.",      ".__uniq.", ".specialized.", "."};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(dot, kinds[i]) && g_ascii_isdigit(dot[strlen(kinds[i])]))
            return true;
    return false;
}

static void cut_clone_suffix(char *symbol)
{
    char *dot = strchr(symbol, '.');
    while (dot && !is_clone_suffix(dot))
        dot = strchr(dot + 1, '.');
    if (dot && dot != symbol)
        *dot = '\0';
}

static void cut_abi_tags(char *name)
{
    for (char *tag = name; (tag = strstr(tag, "[abi:"));) {
        const char *end = strchr(tag, ']');
        if (!end)
            return;
        memmove(tag, end + 1, strlen(end + 1) + 1);
    }
}

char *demangle_bare(const char *symbol)
{
    g_autofree char *original = g_strdup(symbol);
    cut_clone_suffix(original);
    char *name = name_of_fortran_symbol(original) ?: demangle_with(original, DMGL_NO_OPTS);
    cut_abi_tags(name);
    return name;
}

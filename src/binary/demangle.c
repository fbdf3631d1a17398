#include "binary/demangle.h"

#include "base/symbol_name.h"

#include <glib.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

enum {
    LONGEST_NAME_BYTES = 64 << 10
};

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

typedef struct {
    GString *text;
    jmp_buf too_long;
} Output;

/* A symbol may refer to its own parts, so that each few bytes double its name. Neither demangler can be told to stop.
 */
static void append_part(const char *part, size_t length, void *data)
{
    Output *output = data;
    if (output->text->len + length > LONGEST_NAME_BYTES)
        longjmp(output->too_long, 1);
    g_string_append_len(output->text, part, (gssize)length);
}

typedef int Demangler(const char *symbol, int options, demangle_callbackref append, void *data);

static bool run_demangler(Demangler *demangler, const char *symbol, int options, GString *name)
{
    Output output = {.text = g_string_truncate(name, 0)};
    if (setjmp(output.too_long) != 0)
        return false;
    return demangler(symbol, DMGL_ANSI | options, append_part, &output);
}

/* Rust's older symbols are also those of C++, so Rust comes first. */
static char *demangle_with(const char *symbol, int options)
{
    if (!is_mangled(symbol))
        return g_strdup(symbol);
    g_autoptr(GString) name = g_string_new(NULL);
    bool is_demangled = run_demangler(rust_demangle_callback, symbol, options, name) ||
                        run_demangler(cplus_demangle_v3_callback, symbol, options, name);
    return g_strdup(is_demangled ? name->str : symbol);
}

char *demangle(const char *symbol)
{
    return demangle_with(symbol, DMGL_PARAMS);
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
    g_autofree char *original = name_without_clone_suffix(symbol);
    char *name = name_of_fortran_symbol(original) ?: demangle_with(original, DMGL_NO_OPTS);
    cut_abi_tags(name);
    return name;
}

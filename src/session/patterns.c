#include "session/patterns.h"

#include "base/scoped.h"
#include "base/symbol_name.h"
#include "binary/demangle.h"

enum {
    NEAR_NAMES = 3,
    LONGEST_COMPARED = 96,
};

typedef struct {
    const char *text;
    char *module_glob; /* NULL for any module */
    char *glob;
    GPatternSpec *spec;
    bool allows_this_module;
    bool has_matched;
    bool has_met_module;
} Pattern;

struct Patterns {
    GArray *all;
    bool matches_this_function;
};

/* The first colon that is not part of a C++ "::". */
static const char *find_module_end(const char *text)
{
    for (const char *at = text; (at = strchr(at, ':')); at += strspn(at, ":"))
        if (at[1] != ':')
            return memchr(text, '[', (size_t)(at - text)) > (void *)text ? NULL : at; /* as in f[abi:cxx11] */
    return NULL;
}

/* The kernel names a module by its real path, where ldd or a shell may give a link or a relative one. */
static char *module_glob_of(const char *text, const char *end)
{
    g_autofree char *typed = g_strndup(text, (size_t)(end - text));
    return (strchr(typed, '/') ? realpath(typed, NULL) : NULL) ?: g_steal_pointer(&typed);
}

Patterns *patterns_new(char *const *texts)
{
    Patterns *patterns = g_new(Patterns, 1);
    patterns->all = g_array_new(FALSE, FALSE, sizeof(Pattern));
    for (char *const *text = texts; *text; text++) {
        const char *colon = find_module_end(*text);
        Pattern pattern = {
            .text = *text,
            .module_glob = colon ? module_glob_of(*text, colon) : NULL,
            .glob = demangle(colon ? colon + 1 : *text),
        };
        pattern.spec = g_pattern_spec_new(pattern.glob);
        g_array_append_val(patterns->all, pattern);
    }
    return patterns;
}

void patterns_free(Patterns *patterns)
{
    EACH_ITEM (Pattern, pattern, patterns->all) {
        g_free(pattern->module_glob);
        g_free(pattern->glob);
        g_pattern_spec_free(pattern->spec);
    }
    g_array_unref(patterns->all);
    g_free(patterns);
}

/* "libc" and "libc.so" stand for libc.so.6, and "libsqlite3.so.0" for the libsqlite3.so.0.8.6 that it links to. */
static bool allows_module(const Pattern *pattern, const Module *module)
{
    if (!pattern->module_glob)
        return true;
    g_autofree char *versioned = g_strconcat(pattern->module_glob, ".*", NULL);
    const char *name = strchr(pattern->module_glob, '/') ? module_path(module) : module_name(module);
    return g_pattern_match_simple(pattern->module_glob, name) || g_pattern_match_simple(versioned, name);
}

bool patterns_enter_module(Patterns *patterns, const Module *module)
{
    bool any = false;
    EACH_ITEM (Pattern, pattern, patterns->all) {
        pattern->allows_this_module = allows_module(pattern, module);
        pattern->has_met_module |= pattern->allows_this_module;
        any |= pattern->allows_this_module;
    }
    return any;
}

static void match_name(G_GNUC_UNUSED const Function *function, const char *name, const char *bare_name, void *data)
{
    Patterns *patterns = data;
    g_autofree char *outline = strchr(bare_name, '<') ? name_outline(bare_name) : NULL;
    EACH_ITEM (Pattern, pattern, patterns->all)
        if (pattern->allows_this_module && (g_pattern_spec_match_string(pattern->spec, name) ||
                                            g_pattern_spec_match_string(pattern->spec, bare_name) ||
                                            (outline && g_pattern_spec_match_string(pattern->spec, outline))))
            pattern->has_matched = patterns->matches_this_function = true;
}

bool patterns_match(Patterns *patterns, const Function *function)
{
    patterns->matches_this_function = false;
    function_visit_names(function, match_name, patterns);
    return patterns->matches_this_function;
}

/* The fewest edits that turn `wanted` into some part of `name`, regardless of case. */
static size_t edits_to_part(const char *wanted, const char *name)
{
    size_t length = strnlen(wanted, LONGEST_COMPARED);
    size_t edits[LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    size_t least = length;
    for (const char *at = name; *at; at++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(wanted[i - 1]) != g_ascii_tolower(*at));
            diagonal = edits[i];
            edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
        }
        least = MIN(least, edits[length]);
    }
    return least;
}

typedef struct {
    char *name;
    size_t edits;
    bool lacks_only_scope; /* as "find" does of "Catalogue::find" */
} NearName;

typedef struct {
    char *wanted;
    GArray *best;
} Neighbours;

static int compare_nearness(const void *a, const void *b)
{
    const NearName *left = a;
    const NearName *right = b;
    return COMPARE(right->lacks_only_scope, left->lacks_only_scope) ?: COMPARE(left->edits, right->edits) ?: COMPARE(strlen(left->name), strlen(right->name));
}

static void consider_name(G_GNUC_UNUSED const Function *function, G_GNUC_UNUSED const char *name, const char *bare_name,
                          void *data)
{
    const Neighbours *neighbours = data;
    g_autofree char *outline = name_outline(bare_name);
    const char *shown = strstr(bare_name, "::") ? outline : bare_name;
    size_t edits = edits_to_part(neighbours->wanted, shown);
    if (edits > strnlen(neighbours->wanted, LONGEST_COMPARED) / 4)
        return;
    EACH_ITEM (NearName, known, neighbours->best)
        if (g_str_equal(known->name, shown))
            return;
    g_autofree char *ending = g_strconcat("::", neighbours->wanted, NULL);
    NearName near = {g_strdup(shown), edits, g_str_has_suffix(shown, ending)};
    g_array_append_val(neighbours->best, near);
    g_array_sort(neighbours->best, compare_nearness);
    g_array_set_size(neighbours->best, MIN(neighbours->best->len, NEAR_NAMES));
}

static void near_name_clear(void *near_name)
{
    g_free(((NearName *)near_name)->name);
}

static char *explain_no_function(const Pattern *pattern, const GPtrArray *modules)
{
    g_auto(GStrv) pieces = g_strsplit(pattern->glob, "*", -1);
    g_autofree char *wanted = g_strjoinv("", pieces);
    g_autoptr(GArray) best = g_array_new(FALSE, FALSE, sizeof(NearName));
    g_array_set_clear_func(best, near_name_clear);
    EACH_POINTER (Module, module, modules)
        if (allows_module(pattern, module))
            module_visit_names(module, consider_name, &(Neighbours){wanted, best});

    GString *reason = g_string_new("no function has that name; ");
    if (best->len == 0)
        g_string_append(reason, "it may be inlined, or stripped: sonde record shows the names that there are");
    for (guint i = 0; i < best->len; i++)
        g_string_append_printf(reason, "%s%s", i ? ", " : "near names: ", g_array_index(best, NearName, i).name);
    return g_string_free(reason, FALSE);
}

static char *explain_no_module(const GPtrArray *modules)
{
    GString *reason = g_string_new("no module has that name; the program loaded:");
    EACH_POINTER (Module, module, modules)
        g_string_append_printf(reason, " %s", module_name(module));
    return g_string_free(reason, FALSE);
}

void patterns_visit_unmatched(const Patterns *patterns, const GPtrArray *modules, UnmatchedVisitor *visit, void *data)
{
    EACH_ITEM (Pattern, pattern, patterns->all) {
        if (pattern->has_matched)
            continue;
        g_autofree char *reason = pattern->has_met_module || !pattern->module_glob
                                      ? explain_no_function(pattern, modules)
                                      : explain_no_module(modules);
        visit(pattern->text, reason, data);
    }
}

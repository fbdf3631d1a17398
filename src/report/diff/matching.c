#include "report/diff/matching.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "base/symbol_name.h"

#include <string.h>

struct Matcher {
    GHashTable *modules[SIDES], *builds[SIDES]; /* sets of stems, and of build ids */
    GHashTable *namesakes;                      /* the names that some profile has in several source files */
    GHashTable *names[SIDES];                   /* sets */
    GHashTable *loners[SIDES]; /* for an outline, how many names have it that the other side lacks; made at need */
    GHashTable *ids;
    GArray *matches;
    GRegex *version, *additions;
};

Matcher *matcher_new(void)
{
    /* The suffixes of GCC's and LLVM's clones, Rust's hashes, and the numbers of Java's lambdas. */
    static const char additions[] = "( \\[clone [^]]*\\])+$|(\\.(constprop|isra|part|lto_priv|llvm|__uniq)\\.\\d+)+$"
                                    "|::h[0-9a-f]{16}$|\\.lambda\\$[^(]*\\K\\$\\d+(?=\\()";
    Matcher *matcher = g_new(Matcher, 1);
    *matcher = (Matcher){
        .modules = {text_numbers_new(), text_numbers_new()},
        .builds = {text_numbers_new(), text_numbers_new()},
        .names = {text_numbers_new(), text_numbers_new()},
        .namesakes = text_numbers_new(),
        .ids = text_numbers_new(),
        .matches = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Match)), 1),
        .version = g_regex_new("(-\\d|\\.so\\b).*", G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
        .additions = g_regex_new(additions, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
    };
    return matcher;
}

void matcher_free(Matcher *matcher)
{
    for (Side side = 0; side < SIDES; side++) {
        g_hash_table_unref(matcher->modules[side]);
        g_hash_table_unref(matcher->builds[side]);
        g_hash_table_unref(matcher->names[side]);
        g_clear_pointer(&matcher->loners[side], g_hash_table_unref);
    }
    EACH_ITEM (Match, match, matcher->matches)
        g_free(match->name);
    g_hash_table_unref(matcher->namesakes);
    g_hash_table_unref(matcher->ids);
    g_array_unref(matcher->matches);
    g_regex_unref(matcher->version);
    g_regex_unref(matcher->additions);
    g_free(matcher);
}

static char *remove_all(const GRegex *regex, const char *text)
{
    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL) ?: g_strdup(text);
}

/* Builds lie in different folders. */
static const char *file_name(const FunctionFacts *function)
{
    const char *slash = strrchr(function->file, '/');
    return slash ? slash + 1 : function->file;
}

static void note_namesakes(const Matcher *matcher, const FunctionTable *functions)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH_ITEM (FunctionFacts, function, functions->rows) {
        if (!*function->file)
            continue;
        char *name = remove_all(matcher->additions, function->name);
        const char *known = g_hash_table_lookup(files, name);
        if (known && !g_str_equal(known, file_name(function)))
            text_number(matcher->namesakes, name);
        g_hash_table_insert(files, name, (void *)file_name(function));
    }
}

void matcher_note(Matcher *matcher, Side side, const FunctionTable *functions)
{
    note_namesakes(matcher, functions);
    EACH_ITEM (FunctionFacts, function, functions->rows) {
        g_autofree char *stem = remove_all(matcher->version, function->module);
        g_autofree char *name = remove_all(matcher->additions, function->name);
        text_number(matcher->modules[side], stem);
        text_number(matcher->names[side], name);
        if (*function->build_id)
            text_number(matcher->builds[side], function->build_id);
    }
}

static bool both_have(GHashTable *const sets[SIDES], const char *text)
{
    return g_hash_table_contains(sets[SIDE_OLD], text) && g_hash_table_contains(sets[SIDE_NEW], text);
}

static GHashTable *count_loners(const Matcher *matcher, Side side)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter names;
    g_hash_table_iter_init(&names, matcher->names[side]);
    for (void *name; g_hash_table_iter_next(&names, &name, NULL);) {
        if (both_have(matcher->names, name))
            continue;
        char *outline = name_outline(name);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, outline));
        g_hash_table_insert(counts, outline, GUINT_TO_POINTER(count + 1));
    }
    return counts;
}

/* A function whose parameters have changed is the one of its outline that went, and the one that came.
 * Returns what both are known by, or NULL. */
static char *key_of_retyped(const Matcher *matcher, const char *name)
{
    if (both_have(matcher->names, name))
        return NULL;
    g_autofree char *outline = name_outline(name);
    for (Side side = 0; side < SIDES; side++)
        if (GPOINTER_TO_UINT(g_hash_table_lookup(matcher->loners[side], outline)) != 1)
            return NULL;
    return g_strconcat(outline, "(*)", NULL);
}

/* What follows the module in a name such as "libz.so.1+0x1f30" or "server@plt"; otherwise NULL. */
static const char *after_module(const FunctionFacts *function)
{
    if (!*function->module || !g_str_has_prefix(function->name, function->module))
        return NULL;
    const char *rest = function->name + strlen(function->module);
    return g_str_has_prefix(rest, "+0x") || g_str_equal(rest, "@plt") ? rest : NULL;
}

/* An address means nothing in another build, so there all nameless functions of a module are one. */
static FunctionId matcher_find(Matcher *matcher, const FunctionFacts *function)
{
    const char *rest = after_module(function);
    if (rest && *rest == '+' && !both_have(matcher->builds, function->build_id))
        rest = "+[unnamed]";
    char *name = rest ? g_strconcat(function->module, rest, NULL) : remove_all(matcher->additions, function->name);
    g_autofree char *stem = remove_all(matcher->version, function->module);
    const char *file = g_hash_table_contains(matcher->namesakes, name) ? file_name(function) : "";
    g_autofree char *retyped = key_of_retyped(matcher, name);
    g_autofree char *key = g_strjoin("/", both_have(matcher->modules, stem) ? stem : "", file, rest ?: retyped ?: name, NULL);
    FunctionId id = text_number(matcher->ids, key);
    Match *match = &g_array_index(g_array_set_size(matcher->matches, MAX(matcher->matches->len, id + 1)), Match, id);
    g_free(match->name);
    *match = (Match){name, function->module, function->file, function->is_system || name_is_cxx_library(name)};
    return id;
}

FunctionId *matcher_match(Matcher *matcher, const FunctionTable *functions)
{
    for (Side side = 0; side < SIDES; side++)
        matcher->loners[side] = matcher->loners[side] ?: count_loners(matcher, side);
    FunctionId *ids = g_new0(FunctionId, functions->rows->len);
    for (FunctionId id = 1; id <= function_table_last(functions); id++)
        ids[id] = matcher_find(matcher, function_table_at(functions, id));
    return ids;
}

FunctionId matcher_last(const Matcher *matcher)
{
    return matcher->matches->len - 1;
}

const Match *matcher_at(const Matcher *matcher, FunctionId id)
{
    return &g_array_index(matcher->matches, Match, id);
}

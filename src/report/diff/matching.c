#include "report/diff/matching.h"

#include "base/keys.h"
#include "base/scoped.h"

#include <string.h>

struct Matcher {
    GHashTable *modules[SIDES], *builds[SIDES]; /* sets of stems, and of build ids */
    GHashTable *namesakes;                      /* the names that some profile has in several source files */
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
        text_number(matcher->modules[side], stem);
        if (*function->build_id)
            text_number(matcher->builds[side], function->build_id);
    }
}

static bool both_have(GHashTable *const sets[SIDES], const char *text)
{
    return g_hash_table_contains(sets[SIDE_OLD], text) && g_hash_table_contains(sets[SIDE_NEW], text);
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
    g_autofree char *key = g_strjoin("/", both_have(matcher->modules, stem) ? stem : "", file, rest ?: name, NULL);
    FunctionId id = text_number(matcher->ids, key);
    Match *match = &g_array_index(g_array_set_size(matcher->matches, MAX(matcher->matches->len, id + 1)), Match, id);
    g_free(match->name);
    *match = (Match){name, function->module, function->file};
    return id;
}

FunctionId *matcher_match(Matcher *matcher, const FunctionTable *functions)
{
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

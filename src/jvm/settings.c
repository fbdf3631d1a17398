#include "jvm/settings.h"

#include "base/scoped.h"
#include "jvm/records.h"
#include "jvm/spelling.h"
#include "translate/shared_store.h"

enum {
    LONGEST_FILTER = 1000,
    MOST_FILTERS = 1000,
};

/* From "com.foo", "com.foo.*", "com.foo." or "com/foo" to the last. */
static char *internal_name(const char *typed)
{
    char *name = g_strdelimit(g_strstrip(g_strdup(typed)), ".", '/');
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] == '*')
        length--;
    bool was_inside_name = name[length] == '*' && length > 0 && name[length - 1] != '/';
    if (!was_inside_name)
        name[length - (length > 0 && name[length - 1] == '/')] = '\0';
    return name;
}

static GPtrArray *internal_names(char **lists)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (char **list = lists; list && *list; list++) {
        g_auto(GStrv) items = g_strsplit_set(**list ? *list : " ", ",:", -1);
        for (char **item = items; *item; item++)
            g_ptr_array_add(names, internal_name(*item));
    }
    return names;
}

static bool check_names(const char *option, const GPtrArray *names, GError **error)
{
    if (names->len > MOST_FILTERS)
        return fail(error, SONDE_ERROR_USAGE, "%s names more than %d packages; name their parents", option,
                    MOST_FILTERS);
    EACH_POINTER (char, name, names)
        if (!*name || *name == '/' || strstr(name, "//") || strpbrk(name, "*?[;( \t") || strlen(name) > LONGEST_FILTER)
            return fail(error, SONDE_ERROR_USAGE, "%s '%.60s' is no package or class; write one as in: %s com.example",
                        option, g_strdelimit(name, "/", '.'), option);
    return true;
}

bool jvm_settings_check(const JvmSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) includes = internal_names(settings->includes);
    g_autoptr(GPtrArray) excludes = internal_names(settings->excludes);
    if (!check_names("--include", includes, error) || !check_names("--exclude", excludes, error))
        return false;
    EACH_POINTER (char, name, includes)
        if (g_ptr_array_find_with_equal_func(excludes, name, g_str_equal, NULL))
            return fail(error, SONDE_ERROR_USAGE, "%s is both included and excluded; drop one",
                        g_strdelimit(name, "/", '.'));
    return true;
}

static void publish_filters(char **lists, bool includes)
{
    g_autoptr(GPtrArray) names = internal_names(lists);
    EACH_POINTER (char, name, names) {
        Filter *filter = store_take_pages(sizeof *filter + LONGEST_FILTER + 1);
        filter->includes = includes;
        g_autofree char *spelled = spelling_to_java(name);
        g_strlcpy(filter->name, spelled, LONGEST_FILTER + 1);
        store_push(&JVM_HEADER->filters, &filter->next, filter);
    }
}

void jvm_settings_publish(const JvmSettings *settings)
{
    JVM_HEADER->max_contexts = settings->max_contexts;
    publish_filters(settings->includes, true);
    publish_filters(settings->excludes, false);
}

void jvm_settings_note_unmatched(Draft *draft)
{
    const Filter *filter;
    StoreRef ref = JVM_HEADER->filters;
    for (int left = 2 * MOST_FILTERS; left > 0 && (filter = store_checked_ref(ref, sizeof *filter + LONGEST_FILTER));
         left--, ref = filter->next) {
        g_autofree char *name = g_strdelimit(spelling_from_java(g_strndup(filter->name, LONGEST_FILTER)), "/", '.');
        g_autofree char *what = g_strconcat(filter->includes ? "--include " : "--exclude ", name, NULL);
        if (!filter->has_matched)
            draft_add_skipped(draft, what, JVM_HEADER->machines ? "no such class was loaded" : "no JVM was counted");
    }
}

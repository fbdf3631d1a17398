#include "fleet/batch.h"

#include "base/text.h"

#include <stdlib.h>

static bool check_name(const char *what, const char *name, size_t length, GError **error)
{
    if (length > MOST_NAME_BYTES)
        return fail(error, SONDE_ERROR_USAGE, "%s has %zu bytes; shorten it to %d", what, length, MOST_NAME_BYTES);
    return g_utf8_validate_len(name, length, NULL) || fail(error, SONDE_ERROR_USAGE, "%s is not valid UTF-8", what);
}

static bool refuse_label(const char *label, const char *reason, GError **error)
{
    g_autofree char *start = g_strndup(label, MOST_NAME_BYTES);
    g_autofree char *shown = text_printable(start);
    return fail(error, SONDE_ERROR_USAGE, "the label '%s' %s", shown, reason);
}

/* Sorting has put labels with the same key side by side. */
static bool check_label(const char *label, const char *previous, GError **error)
{
    size_t key_length = strcspn(label, "=");
    if (!key_length || !label[key_length])
        return refuse_label(label, "must be written as KEY=VALUE", error);
    if (previous && strncmp(label, previous, key_length + 1) == 0)
        return refuse_label(label, "repeats a key; give each key once", error);
    const char *value = label + key_length + 1;
    return check_name("a label's key", label, key_length, error) &&
           check_name("a label's value", value, strlen(value), error);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool source_check(Source *source, GError **error)
{
    const char *version = source->version ?: "";
    if (!source->service || !*source->service)
        return fail(error, SONDE_ERROR_USAGE, "the service's name is empty; give it one");
    if (!check_name("the service's name", source->service, strlen(source->service), error) ||
        !check_name("the version", version, strlen(version), error))
        return false;
    guint count = g_strv_length(source->labels);
    if (count > MOST_LABELS)
        return fail(error, SONDE_ERROR_USAGE, "there are %u labels; give at most %d", count, MOST_LABELS);
    qsort(source->labels, count, sizeof(char *), compare_labels);
    for (guint i = 0; i < count; i++)
        if (!check_label(source->labels[i], i ? source->labels[i - 1] : NULL, error))
            return false;
    return true;
}

Source source_copy(const Source *source)
{
    return (Source){g_strdup(source->service), g_strdup(source->version), g_strdupv(source->labels)};
}

void source_clear(Source *source)
{
    g_free(source->service);
    g_free(source->version);
    g_strfreev(source->labels);
    *source = (Source){0};
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    source_clear(&batch->source);
    g_clear_pointer(&batch->digest, digest_free);
    g_free(batch);
}

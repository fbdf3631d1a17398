#include "fleet/fit.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "fleet/wire.h"

typedef struct {
    Key key;
    Key below; /* the frame under which its callees go */
    unsigned depth;
} FittedFrame;

typedef struct {
    const Digest *from;
    Digest *to;
    GHashTable *functions; /* the new key, by the old */
    FittedFrame *frames;   /* by the old index */
} Fitting;

static char *fit_text(const char *text)
{
    if (!text)
        return NULL;
    char *valid = g_utf8_make_valid(text, -1);
    const char *end = NULL;
    g_utf8_validate_len(valid, strnlen(valid, WIRE_MOST_TEXT_BYTES), &end);
    valid[end - valid] = '\0';
    return valid;
}

static char *fit_build_id(const char *hex)
{
    size_t length = hex ? strlen(hex) : 0;
    bool is_valid = length && length % 2 == 0 && length / 2 <= WIRE_MOST_BUILD_ID_BYTES &&
                    strspn(hex, "0123456789abcdefABCDEF") == length;
    return is_valid ? g_ascii_strdown(hex, -1) : NULL;
}

static Key fit_module(Fitting *fitting, Key key)
{
    const DigestModule *module = digest_module(fitting->from, key);
    if (!module)
        return 0;
    g_autofree char *path = fit_text(module->path);
    g_autofree char *build_id = fit_build_id(module->build_id);
    return digest_add_module(fitting->to, (DigestModule){.path = path, .build_id = build_id});
}

static Key fit_function(Fitting *fitting, Key key)
{
    Key fitted = (Key)g_hash_table_lookup(fitting->functions, (void *)key);
    if (fitted)
        return fitted;
    DigestFunction function = *(digest_function(fitting->from, key) ?: &(DigestFunction){.name = "[unknown]"});
    g_autofree char *name = fit_text(function.name);
    function.name = name;
    function.module = fit_module(fitting, function.module);
    fitted = digest_add_function(fitting->to, function);
    g_hash_table_insert(fitting->functions, (void *)key, (void *)fitted);
    return fitted;
}

static FittedFrame fitted_frame(const Fitting *fitting, Key key)
{
    const DigestFrame *frame = digest_frame(fitting->from, key);
    return frame ? fitting->frames[frame - (DigestFrame *)(void *)fitting->from->frames->data] : (FittedFrame){0};
}

static void fit_frames(Fitting *fitting, unsigned most_depth)
{
    FittedFrame *fitted = fitting->frames;
    EACH_ITEM (DigestFrame, frame, fitting->from->frames) {
        FittedFrame caller = fitted_frame(fitting, frame->caller);
        DigestFrame row = {0, caller.below, fit_function(fitting, frame->function), frame->offset};
        Key key = digest_add_frame(fitting->to, row);
        *fitted++ = (FittedFrame){key, caller.depth + 1 < most_depth ? key : caller.below, caller.depth + 1};
    }
}

static Key fit_stack(Fitting *fitting, Key key)
{
    return fitted_frame(fitting, key).key
               ?: digest_add_frame(fitting->to, (DigestFrame){.function = fit_function(fitting, 0)});
}

static void fit_sums(Fitting *fitting)
{
    EACH_ITEM (DigestUsage, usage, fitting->from->usages)
        digest_add_usage(fitting->to, usage);
    EACH_ITEM (DigestDetail, detail, fitting->from->details) {
        DigestDetail row = *detail;
        row.stack = fit_stack(fitting, row.stack);
        digest_add_detail(fitting->to, &row);
    }
    EACH_ITEM (DigestCalls, calls, fitting->from->calls) {
        DigestCalls row = *calls;
        row.function = fit_function(fitting, row.function);
        digest_add_calls(fitting->to, &row);
    }
}

Digest *digest_fit(const Digest *digest, unsigned depth)
{
    g_autoptr(Digest) fitted = digest_new();
    g_autoptr(GHashTable) functions = g_hash_table_new(pair_hash, NULL);
    g_autofree FittedFrame *frames = g_new0(FittedFrame, digest->frames->len);
    Fitting fitting = {digest, fitted, functions, frames};
    fit_frames(&fitting, depth);
    fit_sums(&fitting);
    /* Merging leaves out the rows that no sum refers to. */
    Digest *used = digest_new();
    digest_merge(used, fitted);
    return used;
}

bool digest_fits_rows(const Digest *digest)
{
    return digest->modules->len <= WIRE_MOST_MODULES && digest->functions->len <= WIRE_MOST_FUNCTIONS &&
           digest->frames->len <= WIRE_MOST_FRAMES && digest->details->len <= WIRE_MOST_DETAILS;
}

/* Folded stacks, which flame graph tools read: a line for each path, as in "main;parse;copy 1200". */
#include "report/export/formats.h"

#include <string.h>

/* Each line spells out its whole path, so a compiler's tree would take gigabytes. */
enum {
    ROOM_BYTES = 64 << 20,
    WEIGHT_BYTES = 21,
};

/* The format has no escapes, and a semicolon ends a frame. */
static GPtrArray *frames_make(const FunctionTable *functions)
{
    GPtrArray *frames = g_ptr_array_new_with_free_func(g_free);
    for (FunctionId id = 0; id <= function_table_last(functions); id++)
        g_ptr_array_add(frames, g_strdelimit(text_printable(function_table_at(functions, id)->name), ";", ','));
    return frames;
}

static Folding fold_to_fit(Stacks *stacks, const uint32_t *frame_bytes)
{
    g_autofree uint64_t *line_bytes = stacks_depths(stacks, frame_bytes);
    for (StackId id = 1; id <= stacks_last(stacks); id++)
        line_bytes[id] += WEIGHT_BYTES;
    return stacks_fold(stacks, line_bytes, ROOM_BYTES, NULL, 0);
}

GBytes *folded_write(Export *export)
{
    Stacks *stacks = export->stacks;
    g_autoptr(GPtrArray) frames = frames_make(export->functions);
    g_autofree uint32_t *frame_bytes = g_new(uint32_t, frames->len);
    for (guint i = 0; i < frames->len; i++)
        frame_bytes[i] = (uint32_t)strlen(frames->pdata[i]) + 1;
    g_free(stacks_merge(stacks, false));
    export->folding = fold_to_fit(stacks, frame_bytes);

    g_autofree uint64_t *path_bytes = stacks_depths(stacks, frame_bytes);
    g_auto(TreeOrder) order = stacks_order(stacks);
    g_autoptr(GString) path = g_string_new(NULL);
    GString *out = g_string_new(NULL);
    for (uint32_t place = 1; place <= stacks_last(stacks); place++) {
        const PathNode *node = stacks_at(stacks, order.in_order[place]);
        g_string_append(g_string_truncate(path, path_bytes[node->key.parent]), frames->pdata[node->key.function]);
        if (node->self.work > 0)
            g_string_append_printf(out, "%s %" G_GUINT64_FORMAT "\n", path->str, node->self.work);
        g_string_append_c(path, ';');
    }
    return g_string_free_to_bytes(out);
}

#include "session/symbolize.h"

#include "base/scoped.h"
#include "base/text.h"
#include "binary/source.h"
#include "digest/phase_labels.h"
#include "profile/draft_rows.h"
#include "session/block_lines.h"
#include "session/catalog.h"
#include "session/debug_dirs.h"

#define BY_INSTRUCTION "hottest instruction "
#define BY_LINE "hottest line "

typedef struct {
    Draft *draft;
    Catalog *catalog;
    GHashTable *found; /* from a build id to its Module */
    Symbolized *result;
    SourceFrame hottest; /* of the text that was last reworded */
} Job;

static Module *file_of(const Job *job, const ModuleRow *module)
{
    return module && module->build_id ? g_hash_table_lookup(job->found, module->build_id) : NULL;
}

static void name_function(const Job *job, FunctionId id)
{
    FunctionRow *row = draft_function_row(job->draft, id);
    const ModuleRow *module = draft_module_of(job->draft, id);
    Module *file = file_of(job, module);
    bool is_nameless = module && !catalog_has_name(job->catalog, id);
    g_autofree char *name = file && is_nameless ? module_name_at_entry(file, row->entry_addr) : NULL;
    if (name) {
        row->name = draft_intern(job->draft, name);
        job->result->functions++;
    } else if (is_nameless && !g_ptr_array_find(job->result->lacking, module->name, NULL)) {
        g_ptr_array_add(job->result->lacking, (void *)module->name);
    }
    SourceFrame definition;
    if (file && !row->file && source_of_function(&(Function){file, .parts = {{row->entry_addr}}}, &definition))
        draft_set_function_source(job->draft, id, definition.file, definition.line);
}

static void add_lines(const Job *job, GHashTable *seen, Place place)
{
    Module *file = file_of(job, draft_module_of(job->draft, place.function));
    SourceFrame frames[MAX_INLINED_FRAMES];
    if (!file || !g_hash_table_add(seen, place_to_key(place)) || catalog_source_frames(job->catalog, place, frames, 1))
        return;
    uint64_t addr = draft_function_row(job->draft, place.function)->entry_addr + place.offset;
    size_t count = source_frames_at(file, addr, frames, G_N_ELEMENTS(frames));
    catalog_add_locations(job->catalog, place, frames, count);
    job->result->places += count > 0;
}

/* For the sampled instruction, and for the program's own call that led there. */
static void add_lines_of_stack(const Job *job, GHashTable *seen, ContextId context, int32_t offset, ContextId owner)
{
    const ContextKey *key = draft_context_key(job->draft, context);
    add_lines(job, seen, (Place){key->function, offset});
    while (owner && key->parent > owner)
        key = draft_context_key(job->draft, key->parent);
    if (owner && key->parent == owner)
        add_lines(job, seen, (Place){draft_context_key(job->draft, owner)->function, key->site});
}

/* Code that no function bounds has no entry to count from. */
static Module *file_of_function(FunctionId function, const void *data)
{
    const Job *job = data;
    return draft_function_row(job->draft, function)->entry_addr ? file_of(job, draft_module_of(job->draft, function))
                                                                : NULL;
}

static Module *file_named(const Job *job, const char *name)
{
    EACH_ITEM (ModuleRow, module, job->draft->modules)
        if (g_str_equal(module->name, name) && file_of(job, module))
            return file_of(job, module);
    return NULL;
}

/* What an address stands for: a function, a variable, or failing those a line. */
static char *describe(Job *job, Module *file, uint64_t addr, bool is_hottest)
{
    char *name = is_hottest ? NULL : module_name_at_entry(file, addr) ?: module_variable_name(file, addr);
    SourceFrame frame;
    if (name || source_frames_at(file, addr, &frame, 1) == 0 || frame.line == 0)
        return name;
    job->hottest = is_hottest ? frame : job->hottest;
    g_autofree char *base_name = g_path_get_basename(frame.file);
    return g_strdup_printf("%s%s:%d", is_hottest ? BY_LINE : "", base_name, frame.line);
}

static gboolean replace_address(const GMatchInfo *match, GString *out, void *data)
{
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    Module *file = file_named(data, parts[2]);
    g_autofree char *name = file ? describe(data, file, strtoull(parts[3], NULL, 16), *parts[1]) : NULL;
    g_autofree char *printable = name ? text_printable(name) : NULL;
    g_string_append(out, printable ?: parts[0]);
    return false;
}

static void reword(Job *job, const GRegex *addresses, const char **text)
{
    g_autofree char *new_text =
        *text ? g_regex_replace_eval(addresses, *text, -1, 0, 0, replace_address, job, NULL) : NULL;
    *text = new_text ? draft_intern(job->draft, new_text) : *text;
}

static void drop_note_of_missing_names(const Job *job)
{
    g_auto(GStrv) notes = g_strsplit(value_string(draft_get(job->draft, "conclusion_note")) ?: "", "\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **note = notes; *note; note++) {
        g_autofree char *module = g_strndup(*note, strcspn(*note, " "));
        if (!strstr(*note, "sonde symbolize") || !file_named(job, module))
            g_string_append_printf(kept, "%s%s", kept->len ? "\n" : "", *note);
    }
    draft_set_text(job->draft, "conclusion_note", kept->len ? kept->str : NULL);
}

static void reword_all(Job *job)
{
    g_autoptr(GRegex) addresses =
        g_regex_new("((?:" BY_INSTRUCTION ")?)([^ (),\\n]+)\\+0x([0-9a-f]+)", G_REGEX_RAW, 0, NULL);
    EACH_ITEM (FindingRow, finding, job->draft->findings) {
        job->hottest = (SourceFrame){.file = finding->file, .line = finding->line};
        const char **texts[] = {&finding->explanation, &finding->object, &finding->loop, &finding->holder};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            reword(job, addresses, texts[i]);
        finding->file = draft_intern(job->draft, job->hottest.file);
        finding->line = job->hottest.line;
    }
    EACH_ITEM (ExperimentRow, experiment, job->draft->experiments) {
        reword(job, addresses, &experiment->object);
        reword(job, addresses, &experiment->loop);
    }
    EACH_ITEM (ObjectRow, object, job->draft->objects)
        reword(job, addresses, &object->name);
    drop_note_of_missing_names(job);
}

void symbolize_from_modules(Draft *draft, GHashTable *found, Symbolized *result)
{
    *result = (Symbolized){.lacking = g_ptr_array_new()};
    g_autoptr(Catalog) catalog = catalog_new(draft);
    Job job = {draft, catalog, found, .result = result};
    EACH_ITEM (ModuleRow, module, draft->modules)
        result->modules += file_of(&job, module) != NULL;
    for (FunctionId id = 1; id <= draft->functions->len; id++)
        name_function(&job, id);
    g_autoptr(GHashTable) seen = g_hash_table_new(pair_hash, NULL);
    /* In a rebuilt sample, an offset of 0 stands for anywhere in the function. */
    bool is_rebuilt = draft_mode_is(draft, "watch");
    EACH_ITEM (SampleRow, sample, draft->samples)
        if (sample->offset || !is_rebuilt)
            add_lines_of_stack(&job, seen, sample->context, sample->offset, sample->owner);
    EACH_ITEM (HolderRow, holder, draft->holders)
        add_lines_of_stack(&job, seen, holder->context, holder->offset, holder->owner);
    result->places += block_lines_add(draft, file_of_function, &job);
    reword_all(&job);
    phases_label(draft);
}

bool symbolize_draft(Draft *draft, char *const *folders, Symbolized *result, GError **error)
{
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)module_free);
    EACH_ITEM (ModuleRow, module, draft->modules)
        if (module->build_id)
            g_hash_table_insert(found, (void *)module->build_id, NULL);
    if (!debug_dirs_search(folders, found, error))
        return false;
    symbolize_from_modules(draft, found, result);
    return true;
}

#include "base/text.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "count/count_run.h"
#include "jvm/harvest.h"
#include "jvm/launcher.h"
#include "jvm/settings.h"

typedef struct {
    char *limit;
    gboolean is_native;
    JvmSettings jvm;
} OwnOptions;

static bool prepare(void *own_options, GError **error)
{
    OwnOptions *own = own_options;
    translator_fix_layout();
    if (own->is_native && (own->jvm.includes || own->jvm.excludes))
        return fail(error, SONDE_ERROR_USAGE,
                    "--include and --exclude choose Java packages, and --native counts none; drop one");
    return jvm_settings_check(&own->jvm, error) &&
           (!own->limit ||
            count_parse("--max-contexts", own->limit, LARGEST_MAX_CONTEXTS, &own->jvm.max_contexts, error));
}

static char *describe_progress(void)
{
    return g_strdup_printf("%s contexts", text_count(count_context_count() + jvm_context_count()).text);
}

static void note_thread(int32_t process, int32_t thread, void *target)
{
    target_note_thread(target, process, thread);
}

static bool measure(Session *session, G_GNUC_UNUSED const RecordOptions *sampling, void *own_options, GError **error)
{
    const OwnOptions *own = own_options;
    g_autoptr(Translator) translator = count_prepare(session, own->jvm.max_contexts, error);
    if (!translator)
        return false;
    JvmLaunches launches = {.draft = session->draft, .store_fd = translator_store_fd(translator)};
    jvm_settings_publish(&own->jvm);
    if (!own->is_native)
        translator_divert(translator, (Diversion){launcher_take_over, &launches});
    if (!translator_run(translator, describe_progress, error))
        return false;
    count_harvest(session, translator);
    if (jvm_harvest(session->catalog, note_thread, session->target) < launches.launches)
        draft_add_skipped(session->draft, "a JVM", "it ended as it started, or its agent could not start");
    return true;
}

static const MeasuringCommand count_command = {
    .name = "count",
    .summary = "Counts every call and basic block exactly, for each chain of call sites: machine code by translating\n"
               "it, and a JVM's bytecodes by an agent.",
    .examples = "Examples:\n"
                "  sonde count -- xz -6 -k data.tar\n"
                "  sonde count --max-contexts 10M -o build.sonde -- make\n"
                "  sonde count --include com.example -- java -jar app.jar",
    .is_exhaustive = true,
    .check = prepare,
    .measure = measure,
};

int command_count(G_GNUC_UNUSED int argc, char **argv)
{
    OwnOptions own = {.jvm.max_contexts = DEFAULT_MAX_CONTEXTS};
    const GOptionEntry entries[] = {
        {"max-contexts", 0, 0, G_OPTION_ARG_FILENAME, &own.limit, "Fold later contexts into their function (4M)", "N"},
        {"include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &own.jvm.includes, "In a JVM, count only these", "PACKAGE"},
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &own.jvm.excludes, "In a JVM, leave these out", "PACKAGE"},
        {"native", 0, 0, G_OPTION_ARG_NONE, &own.is_native, "Count a JVM's machine code, not its bytecodes", NULL},
        G_OPTION_ENTRY_NULL,
    };
    int status = measuring_run(&count_command, entries, &own, argv);
    g_free(own.limit);
    g_strfreev(own.jvm.includes);
    g_strfreev(own.jvm.excludes);
    return status;
}

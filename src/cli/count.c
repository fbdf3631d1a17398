#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "count/count_run.h"
#include "translate/translator.h"

typedef struct {
    char *limit;
    uint64_t max_contexts;
} OwnOptions;

static bool prepare(void *own_options, GError **error)
{
    OwnOptions *own = own_options;
    translator_fix_layout();
    return !own->limit || count_parse("--max-contexts", own->limit, LARGEST_MAX_CONTEXTS, &own->max_contexts, error);
}

static bool measure(Session *session, G_GNUC_UNUSED const RecordOptions *sampling, void *own_options, GError **error)
{
    return count_run(session, ((const OwnOptions *)own_options)->max_contexts, error);
}

static const MeasuringCommand count_command = {
    .name = "count",
    .summary = "Counts every call and basic block exactly, for each chain of call sites, by translating the program.",
    .examples = "Examples:\n"
                "  sonde count -- xz -6 -k data.tar\n"
                "  sonde count --max-contexts 10M -o build.sonde -- make",
    .is_exhaustive = true,
    .check = prepare,
    .measure = measure,
};

int command_count(G_GNUC_UNUSED int argc, char **argv)
{
    OwnOptions own = {.max_contexts = DEFAULT_MAX_CONTEXTS};
    const GOptionEntry entries[] = {
        {"max-contexts", 0, 0, G_OPTION_ARG_FILENAME, &own.limit, "Fold later contexts into their function (4M)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    int status = measuring_run(&count_command, entries, &own, argv);
    g_free(own.limit);
    return status;
}

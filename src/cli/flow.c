#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "flow/flow_run.h"
#include "translate/translator.h"

typedef struct {
    char *limit;
    FlowOptions flow;
} OwnOptions;

static bool prepare(void *own_options, GError **error)
{
    OwnOptions *own = own_options;
    translator_fix_layout();
    return patterns_check("--within", own->flow.within, error) &&
           (!own->limit || size_parse("--max-memory", own->limit, LEAST_SHADOW_BYTES, MOST_SHADOW_BYTES,
                                      &own->flow.max_shadow_bytes, error));
}

static bool measure(Session *session, G_GNUC_UNUSED const RecordOptions *sampling, void *own_options, GError **error)
{
    return flow_run(session, &((const OwnOptions *)own_options)->flow, error);
}

static const MeasuringCommand flow_command = {
    .name = "flow",
    .summary =
        "Follows control and data through a whole run, and says which loops and calls could run in parallel, what\n"
        "that would gain, and what stands in the way of the others.",
    .examples = "Examples:\n"
                "  sonde flow -- ./solver small.in\n"
                "  sonde flow --within 'relax*' --max-memory 2G -- ./solver large.in",
    .is_exhaustive = true,
    .check = prepare,
    .measure = measure,
    .next_view = "--loops",
};

int command_flow(G_GNUC_UNUSED int argc, char **argv)
{
    OwnOptions own = {0};
    const GOptionEntry entries[] = {
        {"within", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &own.flow.within, "Follow data only in these functions' calls",
         "GLOB"},
        {"max-memory", 0, 0, G_OPTION_ARG_FILENAME, &own.limit, "Limit shadow memory (half of the machine's)", "SIZE"},
        G_OPTION_ENTRY_NULL,
    };
    int status = measuring_run(&flow_command, entries, &own, argv);
    g_free(own.limit);
    g_strfreev(own.flow.within);
    return status;
}

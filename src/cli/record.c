#include "cli/commands.h"
#include "cli/measuring.h"
#include "probe/visit.h"

static bool measure(Session *session, const RecordOptions *sampling, G_GNUC_UNUSED void *own_options, GError **error)
{
    if (!record_run(session, sampling, error))
        return false;
    visit_end(session);
    return true;
}

static const MeasuringCommand record_command = {
    .name = "record",
    .summary = "Samples the stacks of every thread of a program, and of all that it starts.",
    .examples = "Examples:\n"
                "  sonde record -- xz -6 -k data.tar\n"
                "  sonde record -p 4312 --duration 30s\n"
                "  sonde record --rate 4000 --budget none -o short.sonde -- ./convert small.png",
    .samples = true,
    .measure = measure,
};

int command_record(G_GNUC_UNUSED int argc, char **argv)
{
    return measuring_run(&record_command, NULL, NULL, argv);
}

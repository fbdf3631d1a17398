#include "cli/measuring.h"

#include "base/scoped.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/quantity.h"
#include "probe/visit.h"
#include "profile/draft_rows.h"
#include "report/summary.h"

#include <fcntl.h>
#include <stdio.h>

/* As they were typed. */
typedef struct {
    char *output;
    char *budget;
    char *rate;
    char *sampler;
    char **pids;
    char *duration;
    gboolean allows_seccomp;
    char **command;
} Arguments;

typedef struct {
    Subject subject;
    double budget;
    RecordOptions sampling;
} Settings;

static void arguments_clear(Arguments *arguments)
{
    g_free(arguments->output);
    g_free(arguments->budget);
    g_free(arguments->rate);
    g_free(arguments->sampler);
    g_strfreev(arguments->pids);
    g_free(arguments->duration);
    g_strfreev(arguments->command);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

/* Values are taken as file names are, byte for byte, whatever the locale. */
static void add_shared_options(GOptionContext *context, const MeasuringCommand *command, Arguments *arguments)
{
    int hidden = command->is_exhaustive ? G_OPTION_FLAG_HIDDEN : 0;
    const GOptionEntry shared[] = {
        {"pid", 'p', hidden, G_OPTION_ARG_FILENAME_ARRAY, &arguments->pids,
         "Attach to this process and its descendants", "PID"},
        {"duration", 0, hidden, G_OPTION_ARG_FILENAME, &arguments->duration, "Detach after this long (at Ctrl-C)",
         "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->output, "Save the profile here (PROGRAM.sonde)", "FILE"},
        {"budget", 0, hidden, G_OPTION_ARG_FILENAME, &arguments->budget, "The slowdown allowed, or none (5%)",
         "PERCENT"},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *rate =
        g_strdup_printf("Samples a second, as the budget allows (%.0f)", command->rate_hz ?: DEFAULT_RATE_HZ);
    const GOptionEntry sampling[] = {
        {"rate", 0, 0, G_OPTION_ARG_FILENAME, &arguments->rate, g_intern_string(rate), "HZ"},
        {"sampler", 0, 0, G_OPTION_ARG_FILENAME, &arguments->sampler, "auto, perf or ptrace (auto)", "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry patching[] = {
        {"allow-seccomp", 0, 0, G_OPTION_ARG_NONE, &arguments->allows_seccomp,
         "Probe under a seccomp filter that sonde can't check", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, shared, NULL);
    if (command->patches)
        g_option_context_add_main_entries(context, patching, NULL);
    if (command->samples)
        g_option_context_add_main_entries(context, sampling, NULL);
}

static bool check_exhaustive(Arguments *arguments, const char *program, GError **error)
{
    if (arguments->pids)
        return fail(error, SONDE_ERROR_USAGE,
                    "%s has to start the program, so it takes no -p; launch it after --, or attach with: sonde probe",
                    program);
    if (arguments->budget && g_ascii_strcasecmp(arguments->budget, "none") != 0)
        return fail(error, SONDE_ERROR_USAGE,
                    "%s misses nothing, so it has no --budget; leave that out, or count some calls with: sonde probe",
                    program);
    arguments->budget = arguments->budget ?: g_strdup("none");
    return arguments->command[0] ||
           fail(error, SONDE_ERROR_USAGE, "no program to run; name it after --, as in: %s -- ./server", program);
}

static bool arguments_parse(Arguments *arguments, const MeasuringCommand *command, const GOptionEntry *entries,
                            char **argv, GError **error)
{
    g_autofree char *program = g_strconcat("sonde ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(
        command->is_exhaustive ? "-- COMMAND [ARGUMENT...]" : "(-- COMMAND [ARGUMENT...] | -p PID)");
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->examples);
    g_option_context_set_strict_posix(context, TRUE);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    add_shared_options(context, command, arguments);

    g_auto(GStrv) rest = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &rest, &cause))
        return fail(error, SONDE_ERROR_USAGE, "%s; see: %s --help", cause->message, program);
    /* GLib leaves the "--" in where an argument after it looks like an option. */
    arguments->command = g_strdupv(rest + 1 + (g_strcmp0(rest[1], "--") == 0));
    if (command->is_exhaustive)
        return check_exhaustive(arguments, program, error);
    if (arguments->pids && arguments->pids[1])
        return fail(error, SONDE_ERROR_USAGE,
                    "-p is given twice; give a common ancestor, or run a sonde for each and merge their profiles");
    if (arguments->command[0] && arguments->pids)
        return fail(error, SONDE_ERROR_USAGE, "there is both -p and a program to run, %s; give one of them",
                    arguments->command[0]);
    return arguments->command[0] || arguments->pids ||
           fail(error, SONDE_ERROR_USAGE, "no program to run; name it after --, as in: %s -- ./server, or give -p PID",
                program);
}

static bool subject_parse(Subject *subject, const Arguments *arguments, GError **error)
{
    *subject = (Subject){arguments->pids ? NULL : arguments->command, .duration_ns = NEVER};
    if (!arguments->pids)
        return !arguments->duration || fail(error, SONDE_ERROR_USAGE,
                                            "--duration goes with -p; to end a launched program, run it by timeout(1)");
    return pid_parse(arguments->pids[0], &subject->pid, error) &&
           (!arguments->duration ||
            duration_parse("--duration", arguments->duration, SECONDS, &subject->duration_ns, error));
}

static bool settings_parse(Settings *settings, const Arguments *arguments, GError **error)
{
    static const char *const samplers[] = {
        [SAMPLER_AUTOMATIC] = "auto", [SAMPLER_PERF] = "perf", [SAMPLER_PTRACE] = "ptrace", NULL};
    int sampler;
    if (!subject_parse(&settings->subject, arguments, error) ||
        !budget_parse(arguments->budget ?: "5%", &settings->budget, error) ||
        (arguments->rate && !rate_parse(arguments->rate, &settings->sampling.rate_hz, error)) ||
        !choice_parse("--sampler", arguments->sampler ?: "auto", samplers, &sampler, error))
        return false;
    settings->sampling.sampler = (SamplerChoice)sampler;
    return true;
}

/* They are the target's now. If it closes one, the other end must see that. All of sonde's own close on exec. */
static void let_go_of_inherited_descriptors(void)
{
    scoped_fd nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup2(nothing, fd);
    }
}

bool measuring_save(ProfileOutput *output, const char *path, const Draft *draft, const char *view, GError **error)
{
    if (!profile_output_commit(output, draft, error))
        return false;
    g_autoptr(Profile) profile = profile_output_read(output, error);
    g_autofree char *summary = profile ? report_summary(profile, error) : NULL;
    g_autofree char *name = text_printable(path);
    g_autofree char *word = command_quote((char *[]){name, NULL}, false);
    if (summary)
        fprintf(stderr, "\n%sSaved %s; see more with: sonde report %s %s\n", summary, name, word, view);
    return summary != NULL;
}

static bool measure(const MeasuringCommand *command, void *own_options, Arguments *arguments, int *status,
                    GError **error)
{
    Settings settings = {.sampling.rate_hz = command->rate_hz ?: DEFAULT_RATE_HZ};
    if (!settings_parse(&settings, arguments, error) || (command->check && !command->check(own_options, error)))
        return false;
    g_autoptr(Session) session = session_new(command->name, &settings.subject, settings.budget, error);
    if (!session)
        return false;
    session->is_exhaustive = command->is_exhaustive;
    if (arguments->allows_seccomp)
        target_trust_seccomp(session->target);
    bool saves = !command->saves || command->saves(own_options, arguments->output != NULL);
    if (!arguments->output)
        arguments->output = g_strconcat(session->program, ".sonde", NULL);
    g_autoptr(ProfileOutput) output = saves ? profile_output_open(arguments->output, error) : NULL;
    if (saves && !output)
        return false;

    let_go_of_inherited_descriptors();
    session->progress = progress_is_possible() ? progress_show : NULL;
    bool measured = visit_begin(session, error) && command->measure(session, &settings.sampling, own_options, error);
    progress_hide();
    if (!measured)
        return false;
    session_finish(session);
    *status = session->has_failed ? EXIT_SONDE_FAILED : session->exit_status;
    const char *view = session->draft->phases->len ? "--phases" : command->next_view ?: "--flat";
    return !saves || measuring_save(output, arguments->output, session->draft, view, error);
}

int measuring_run(const MeasuringCommand *command, const GOptionEntry *entries, void *own_options, char **argv)
{
    g_auto(Arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    int status;
    if (arguments_parse(&arguments, command, entries, argv, &error) &&
        measure(command, own_options, &arguments, &status, &error))
        return status;
    if (error_is(error, SONDE_ERROR_NOT_FOUND))
        return command_fail(error, EXIT_NOT_FOUND);
    return command_fail(error, error_is(error, SONDE_ERROR_NOT_EXECUTABLE) ? EXIT_NOT_EXECUTABLE : EXIT_SONDE_FAILED);
}

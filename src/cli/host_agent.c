/* What the JVM agent runs when it is given to a JVM by hand. It is no command for people.
 * Standard input is a socket: it gets the store's path, and it ends when the JVM does, in whatever way. */
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "count/count_run.h"
#include "jvm/harvest.h"
#include "jvm/settings.h"
#include "translate/shared_store.h"

#include <signal.h>
#include <sys/socket.h>

typedef struct {
    char *output;
    JvmSettings jvm;
} AgentOptions;

static void agent_options_clear(AgentOptions *options)
{
    g_free(options->output);
    g_strfreev(options->jvm.includes);
    g_strfreev(options->jvm.excludes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AgentOptions, agent_options_clear)

static char *with_pid(const char *path, pid_t pid)
{
    g_autofree char *number = g_strdup_printf("%d", pid);
    GString *text = g_string_new(path);
    g_string_replace(text, "%p", number, 0);
    return g_string_free(text, FALSE);
}

static bool parse_options(AgentOptions *options, const char *text, pid_t pid, GError **error)
{
    g_autoptr(GStrvBuilder) includes = g_strv_builder_new();
    g_autoptr(GStrvBuilder) excludes = g_strv_builder_new();
    const char *output = "java.sonde";
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        const char *value = strchr(*item, '=') ? strchr(*item, '=') + 1 : NULL;
        if (g_str_has_prefix(*item, "output=") || g_str_has_prefix(*item, "file="))
            output = value;
        else if (g_str_has_prefix(*item, "include=") || g_str_has_prefix(*item, "exclude="))
            g_strv_builder_add(**item == 'i' ? includes : excludes, value);
        else if (!g_str_has_prefix(*item, "max-contexts="))
            return fail(
                error, SONDE_ERROR_USAGE,
                "the agent has no option '%s'; it takes output=FILE,include=PACKAGE,exclude=PACKAGE,max-contexts=N",
                *item);
        else if (!count_parse("max-contexts", value, LARGEST_MAX_CONTEXTS, &options->jvm.max_contexts, error))
            return false;
    }
    options->output = with_pid(output, pid);
    options->jvm.includes = g_strv_builder_end(includes);
    options->jvm.excludes = g_strv_builder_end(excludes);
    return jvm_settings_check(&options->jvm, error);
}

static void describe_run(Draft *draft, pid_t pid, const AgentOptions *options)
{
    g_auto(GStrv) arguments = procfs_read_list(pid, "cmdline");
    g_autofree char *line = command_quote(arguments ?: (char *[]){NULL}, true);
    g_autofree char *program = g_path_get_basename(arguments && *arguments ? *arguments : "java");
    draft_set_text(draft, "mode", "count");
    draft_set_text(draft, "command", line);
    draft_set_text(draft, "program", program);
    draft_set_integer(draft, "pid", pid);
    draft_set_integer(draft, "processes", 1);
    draft_set_integer(draft, "max_contexts", (int64_t)options->jvm.max_contexts);
}

static void note_thread(G_GNUC_UNUSED int32_t process, G_GNUC_UNUSED int32_t thread, void *count)
{
    ++*(int64_t *)count;
}

static void wait_for_jvm(const SharedStore *store, Draft *draft)
{
    int64_t started_ns = clock_now_ns();
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), shared_store_fd(store));
    if (send(STDIN_FILENO, path, strlen(path), MSG_NOSIGNAL) > 0)
        while (read(STDIN_FILENO, &(char){0}, 1) > 0) {
        }
    draft_set_integer(draft, "wall_ns", clock_now_ns() - started_ns);
}

static bool host(const char *text, pid_t pid, GError **error)
{
    g_auto(AgentOptions) options = {.jvm.max_contexts = DEFAULT_MAX_CONTEXTS};
    g_autoptr(ProfileOutput) output =
        parse_options(&options, text, pid, error) ? profile_output_open(options.output, error) : NULL;
    g_autoptr(SharedStore) store = output ? shared_store_open(NULL, error) : NULL;
    if (!store)
        return false;
    shared_store_stop_listening(store);
    jvm_settings_publish(&options.jvm);
    g_autoptr(Draft) draft = draft_new();
    describe_run(draft, pid, &options);
    wait_for_jvm(store, draft);
    g_autoptr(Catalog) catalog = catalog_new(draft);
    int64_t threads = 0;
    if (jvm_harvest(catalog, note_thread, &threads) == 0)
        draft_add_skipped(draft, "the JVM", "it ended as it started, or its agent could not start");
    draft_set_integer(draft, "threads", MAX(threads, 1));
    return measuring_save(output, options.output, draft, "--flat", error);
}

int command_host_agent(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct ucred jvm;
    if (argc != 2 || getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &jvm, &(socklen_t){sizeof jvm}) != 0) {
        fail(&error, SONDE_ERROR_USAGE, "only the JVM agent runs %s; try: sonde count -- java ...", argv[0]);
        return command_fail(error, EXIT_SONDE_FAILED);
    }
    /* It must outlive the JVM, and hold none of its files but standard error. */
    if (fork() != 0)
        return 0;
    setsid();
    signal(SIGPIPE, SIG_IGN);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    return host(argv[1], jvm.pid, &error) ? 0 : command_fail(error, EXIT_SONDE_FAILED);
}

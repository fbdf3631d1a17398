#include "cli/exhaustion.h"

#include "cli/commands.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <sqlite3.h>
#include <unistd.h>

G_NORETURN static void give_up(void)
{
    static const char message[] = "sonde: out of memory; raise ulimit -v, or read the profile on a larger machine\n";
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_READ_ERROR);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (strstr(message, "failed to allocate"))
        give_up();
    g_log_default_handler(domain, level, message, data);
}

/* GLib aborts where it lacks the memory even for its message. Any other abort goes on after this returns. */
static void on_abort(G_GNUC_UNUSED int signal_number)
{
    if (errno == ENOMEM)
        give_up();
}

static void on_sqlite_event(G_GNUC_UNUSED void *data, int status, G_GNUC_UNUSED const char *message)
{
    if (status == SQLITE_NOMEM)
        give_up();
}

void exhaustion_watch(void)
{
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND}, NULL);
    signal(SIGXFSZ, SIG_IGN); /* so that a write past ulimit -f fails, and says so */
    json_set_alloc_funcs(g_malloc, g_free);
    sqlite3_config(SQLITE_CONFIG_LOG, on_sqlite_event, NULL);
}

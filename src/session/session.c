#include "session/session.h"

#include "base/scoped.h"
#include "base/text.h"
#include "target/access.h"

#include <sys/resource.h>

#define FIRST_PROGRESS_NS (300 * MILLISECONDS)
#define PROGRESS_PERIOD_NS (250 * MILLISECONDS)
#define SHORTEST_STRETCH_NS (100 * MILLISECONDS)
#define BALANCE_FOR_WORK_NS (1.0 * MILLISECONDS)
/* On a CPU that it shares, sonde also costs the timer's interrupt, and the caches that it leaves cold. */
#define WAKE_NS (10.0 * MICROSECONDS)
#define INTRUSION_FACTOR 1.25
#define LUMP_NS (4.0 * MILLISECONDS)

enum {
    STRETCH_GROWTH_DIVISOR = 200, /* so that a long run's timeline stays short */
    BYTES_PER_RSS_UNIT = 1024,
};

char *command_quote(char **command, bool may_have_title)
{
    GString *line = g_string_new(NULL);
    /* A server that has given itself a title leaves empty arguments after it. */
    char **end = command + g_strv_length(command);
    while (may_have_title && end > command && !*end[-1])
        end--;
    for (char **word = command; word < end; word++) {
        bool is_plain = **word && !(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_")];
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == command ? "" : " ", quoted);
    }
    return g_string_free(line, FALSE);
}

/* One that was started through a link goes by the link's name, which the kernel keeps, though cut short. */
static char *name_running_program(const Target *target)
{
    g_autofree char *file_name = g_path_get_basename(target_path(target));
    g_auto(GStrv) arguments = procfs_read_list(target_pid(target), "cmdline");
    TaskStat stat;
    bool is_by_link = procfs_stat(target_pid(target), target_pid(target), &stat) &&
                      !g_str_has_prefix(file_name, stat.name) && arguments && *arguments &&
                      strstr(*arguments, stat.name) && *stat.name && !strchr(stat.name, '/');
    return g_strdup(is_by_link ? stat.name : file_name);
}

Session *session_new(const char *mode, const Subject *subject, double budget, GError **error)
{
    Target *target = subject->command ? target_launch(subject->command, error)
                                      : target_attach(subject->pid, ledger_open(budget, 0).allowance, error);
    if (!target)
        return NULL;
    Draft *draft = draft_new();
    Session *session = g_new(Session, 1);
    *session = (Session){
        .target = target,
        .draft = draft,
        .catalog = catalog_new(draft),
        .program = subject->command ? g_path_get_basename(subject->command[0]) : name_running_program(target),
        .budget = budget,
        .duration_ns = subject->duration_ns,
    };
    g_auto(GStrv) arguments = subject->command ? NULL : procfs_read_list(target_pid(target), "cmdline");
    g_autofree char *line = command_quote(subject->command ?: arguments ?: (char *[]){NULL}, !subject->command);
    draft_set_text(draft, "mode", mode);
    draft_set_text(draft, "command", line);
    draft_set_text(draft, "program", session->program);
    draft_set_integer(draft, "pid", target_pid(target));
    TaskStat stat;
    if (!subject->command && procfs_stat(target_pid(target), target_pid(target), &stat) && stat.state == 'T')
        draft_add_skipped(draft, session->program, "it was stopped when sonde attached; kill -CONT lets it go on");
    if (budget != BUDGET_NONE)
        draft_set_real(draft, "budget", budget);
    return session;
}

void session_free(Session *session)
{
    catalog_free(session->catalog);
    draft_free(session->draft);
    target_free(session->target);
    g_free(session->program);
    g_free(session);
}

void session_begin(Session *session, double loan_ns)
{
    session->ledger = ledger_open(session->budget, loan_ns);
    session_waive_own_time(session);
    session->next_progress_ns = FIRST_PROGRESS_NS;
    session->stretch_start_ns = 0;
    session->stretch_start_spent_ns = 0;
    draft_drop_costs(session->draft);
    session->started_ns = clock_now_ns();
}

bool session_wait(Session *session, int64_t deadline_ns, int fd)
{
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!target_sleep(session->target, deadline_ns == NEVER ? NEVER : session->started_ns + deadline_ns, fd))
        return false;
    session->wakes++;
    target_survey(session->target);
    session->wake_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    return true;
}

bool session_sleep(Session *session, int64_t deadline_ns, int fd)
{
    if (session_wait(session, MIN(deadline_ns, session->duration_ns), fd) &&
        session_now_ns(session) < session->duration_ns)
        return true;
    session->wall_ns = MAX(session_now_ns(session), 1);
    if (target_is_attached(session->target))
        target_survey_now(session->target);
    session->usage = target_usage(session->target);
    draft_set_integer(session->draft, "wall_ns", session->wall_ns);
    return false;
}

static void close_stretch(Session *session)
{
    const Ledger *ledger = &session->ledger;
    if (ledger->now_ns > session->stretch_start_ns)
        draft_add_cost(session->draft, ledger->now_ns,
                       (ledger->spent_ns - session->stretch_start_spent_ns) /
                           (double)(ledger->now_ns - session->stretch_start_ns));
    session->stretch_start_ns = ledger->now_ns;
    session->stretch_start_spent_ns = ledger->spent_ns;
}

static double intrusion_ns(int64_t cpu_ns, unsigned wakes)
{
    return (double)cpu_ns * INTRUSION_FACTOR + wakes * WAKE_NS;
}

double session_price_wake_ns(const Session *session, int64_t work_ns)
{
    return intrusion_ns(session->wake_cpu_ns + work_ns, 1);
}

void session_charge_own_time(Session *session, CostKind kind)
{
    int64_t own_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (!target_leaves_cpu_idle(session->target) && !session->wall_ns && !session->clock_stopped_ns) {
        double cost_ns = intrusion_ns(own_cpu_ns - session->own_cpu_ns, session->wakes);
        ledger_predict(&session->ledger, cost_ns);
        if (cost_ns >= LUMP_NS)
            ledger_charge_lump(&session->ledger, cost_ns);
        else
            ledger_charge(&session->ledger, kind, cost_ns);
    }
    session->own_cpu_ns = own_cpu_ns;
    session->wakes = 0;
}

void session_waive_own_time(Session *session)
{
    session->own_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void session_charge_stop_work(Session *session, int64_t pause_ns)
{
    double cost_ns = (double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - session->own_cpu_ns - pause_ns);
    if (cost_ns >= LUMP_NS && !target_leaves_cpu_idle(session->target)) {
        ledger_predict(&session->ledger, cost_ns * INTRUSION_FACTOR);
        ledger_charge_on_credit(&session->ledger, cost_ns * INTRUSION_FACTOR);
    }
    session_waive_own_time(session);
}

void session_settle(Session *session)
{
    session_charge_own_time(session, session->own_time_kind);
    int64_t now_ns = session_now_ns(session);
    ledger_settle(&session->ledger, now_ns);
    if (now_ns - session->stretch_start_ns >= MAX(SHORTEST_STRETCH_NS, now_ns / STRETCH_GROWTH_DIVISOR))
        close_stretch(session);
}

void session_stop_clock(Session *session)
{
    session->clock_stopped_ns = clock_now_ns();
}

void session_resume_clock(Session *session)
{
    session->started_ns += clock_now_ns() - session->clock_stopped_ns;
    session->clock_stopped_ns = 0;
    session_waive_own_time(session);
}

bool session_may_work(const Session *session)
{
    return target_leaves_cpu_idle(session->target) || session->ledger.balance_ns >= BALANCE_FOR_WORK_NS;
}

const StopCost *session_stop_cost(Session *session, GError **error)
{
    Target *target = session->target;
    if (session->stop_cost.wake_ns > 0)
        return &session->stop_cost;
    if ((target_is_attached(target) && !access_check_tracing(target_pid(target), error)) ||
        !stop_cost_measure(&session->stop_cost, error))
        return NULL;
    return &session->stop_cost;
}

bool session_wants_progress(const Session *session)
{
    return session->progress && session_now_ns(session) >= session->next_progress_ns;
}

/* As a slowdown: against the time that the program would have taken alone. */
static double as_slowdown(const Session *session, double cost_ns)
{
    double elapsed_ns = (double)MAX(session->ledger.now_ns, 1);
    return cost_ns / program_time_ns(elapsed_ns, session->ledger.spent_ns);
}

void session_show_progress(Session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *news = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int64_t now_ns = session_now_ns(session);
    g_autofree char *cost =
        g_strdup_printf("cost %s, ", text_percent(as_slowdown(session, session->ledger.spent_ns)).text);
    g_autofree char *line =
        g_strdup_printf("sonde: %.1f s, %s%s", (double)now_ns / SECONDS, session->is_exhaustive ? "" : cost, news);
    session->progress(line);
    session->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
}

static void add_modules(const Session *session)
{
    const ModuleCache *cache = target_modules(session->target);
    if (!session->is_rebuilt)
        EACH_POINTER (Module, module, module_cache_modules(cache))
            catalog_module_id(session->catalog, module);
    GHashTableIter failures;
    g_hash_table_iter_init(&failures, module_cache_failures(cache));
    for (void *path, *reason; g_hash_table_iter_next(&failures, &path, &reason);)
        draft_add_skipped(session->draft, path, reason);
}

void session_finish(Session *session)
{
    Draft *draft = session->draft;
    session->exit_status = target_wait(session->target);
    if (!session->is_exhaustive) {
        session_settle(session);
        close_stretch(session);
    }
    add_modules(session);
    catalog_add_sources(session->catalog);

    TargetUsage usage = target_usage(session->target);
    static const char *const ends[] = {
        [TARGET_GOES_ON] = "duration", [TARGET_EXITED] = "exit", [TARGET_INTERRUPTED] = "signal"};
    if (target_is_attached(session->target))
        draft_set_text(draft, "detached_by", ends[target_end(session->target)]);
    else
        draft_set_integer(draft, "exit_status", session->exit_status);
    draft_set_integer(draft, "cpu_ns", session->usage.user_ns + session->usage.system_ns);
    draft_set_integer(draft, "threads", MAX(usage.threads, 1));
    draft_set_integer(draft, "processes", MAX(usage.processes, 1));
    if (!session->is_exhaustive) {
        draft_set_real(draft, "cost_predicted", as_slowdown(session, session->ledger.predicted_ns));
        draft_set_real(draft, "cost_observed", as_slowdown(session, session->ledger.spent_ns));
    }

    struct rusage own = {0};
    getrusage(RUSAGE_SELF, &own);
    draft_set_integer(draft, "sonde_cpu_ns", timeval_to_ns(own.ru_utime) + timeval_to_ns(own.ru_stime));
    draft_set_integer(draft, "sonde_peak_bytes", own.ru_maxrss * BYTES_PER_RSS_UNIT);
}

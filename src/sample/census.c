#include "sample/census.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "sample/account.h"
#include "sample/blocked.h"
#include "sample/holder.h"
#include "sample/throttling.h"

#include <fcntl.h>

#define MOST_LOOKS_HZ 350.0
#define CALM_LOOKS_HZ 30.0 /* while no thread that runs is ever found blocked */
#define ALLOWANCE_WITH_IDLE_CPU 0.1
#define LONGEST_ROUND_NS (500 * MICROSECONDS)
#define COST_MEMORY 8.0
#define STILL_LOOK_COST_NS (8.0 * MICROSECONDS)
#define LONGEST_REST_NS (250 * MILLISECONDS)
#define STILL_NS (20 * MILLISECONDS)
#define CERTAIN_GRAIN_NS (2 * MILLISECONDS)
#define SHORTEST_ROW_NS (100 * MILLISECONDS)
#define HOLDER_PERIOD_NS (20 * MILLISECONDS)
#define THROTTLING_PERIOD_NS (50 * MILLISECONDS)
#define LEAST_TELLING_SYSTEM_NS (40 * MILLISECONDS)

enum {
    /* A wait is left alone for this fraction of its age, and one row of the profile covers at most that fraction. */
    REST_DIVISOR = 8,
    ROW_DIVISOR = 4,
    THROTTLING_DIVISOR = 10,
    TICKS_TO_CALM = 40,
};

typedef struct {
    Account account;
    int call_fd; /* open only while it is busy */
    bool has_gone;
    bool was_awake; /* at the attach */
    int64_t due_ns;

    bool is_blocked; /* at the last look; and if so: */
    Observation wait;
    int64_t wait_start_ns;
    int64_t row_start_ns;
    int64_t owed_ns; /* the first half of that look's weight */
    ObjectId last_lock;
} Watched;

struct Census {
    Session *session;
    Scribe *scribe;
    Throttling *throttling;
    double rate_hz;
    double allowance;
    GHashTable *by_tid;
    GPtrArray *all;
    unsigned listing;
    guint cursors[2]; /* where the rounds of the busy and of the still go on */
    Stack stack;
    bool has_begun;
    double tick_cost_ns; /* lately */
    unsigned calm_ticks;
    int64_t next_holder_ns;
    GHashTable *owned_locks; /* those that have been seen to name their owner */
    int64_t next_throttling_ns;
};

static void watched_free(void *data)
{
    Watched *watched = data;
    account_clear(&watched->account);
    fd_close(&watched->call_fd);
    g_free(watched);
}

Census *census_new(Session *session, Scribe *scribe, double rate_hz, double allowance)
{
    Census *census = g_new(Census, 1);
    *census = (Census){
        .session = session,
        .scribe = scribe,
        .throttling = throttling_new(session),
        .rate_hz = fmin(rate_hz, MOST_LOOKS_HZ),
        .allowance = fmin(allowance, ALLOWANCE_WITH_IDLE_CPU),
        .by_tid = g_hash_table_new(NULL, NULL),
        .all = g_ptr_array_new_with_free_func(watched_free),
        .stack = stack_new(),
        .next_holder_ns = NEVER,
        .owned_locks = g_hash_table_new(NULL, NULL),
    };
    return census;
}

void census_free(Census *census)
{
    throttling_free(census->throttling);
    g_hash_table_unref(census->by_tid);
    g_ptr_array_unref(census->all);
    g_hash_table_unref(census->owned_locks);
    stack_clear(&census->stack);
    g_free(census);
}

void census_seek_holders(Census *census)
{
    census->next_holder_ns = 0;
}

static void watch(Census *census, Process *process, const Thread *thread)
{
    pid_t tid = thread->tid;
    Watched *watched = g_hash_table_lookup(census->by_tid, GINT_TO_POINTER(tid));
    if (!watched) {
        watched = g_new(Watched, 1);
        *watched = (Watched){account_open(process, tid), .call_fd = -1};
        g_hash_table_insert(census->by_tid, GINT_TO_POINTER(tid), watched);
        g_ptr_array_add(census->all, watched);
        if (!census->has_begun && target_is_attached(census->session->target)) {
            account_start_now(&watched->account);
            watched->was_awake = !thread->sleep.since_ns || thread->sleep.slices != watched->account.times.slices;
        }
    }
    /* After an exec it is another. */
    Process *known = watched->account.process;
    watched->account.process = process_ref(process);
    process_unref(known);
}

static void take_in_new_threads(Census *census)
{
    const Target *target = census->session->target;
    if (census->listing == target_listings(target))
        return;
    census->listing = target_listings(target);
    EACH_POINTER (Process, process, target_processes(target))
        EACH_ITEM (Thread, thread, process->threads)
            watch(census, process, thread);
    census->has_begun = true;
}

/* A long wait is cut into several rows, so that it shows in each part of the run. */
static void credit_wait(const Census *census, Watched *watched, int64_t more_ns)
{
    if (!watched->is_blocked)
        return;
    bool is_certain = watched->account.read_ns > watched->wait_start_ns + STILL_NS;
    int64_t seen_ns = watched->wait.row.time_ns = watched->account.read_ns;
    if (seen_ns - watched->row_start_ns > MAX(SHORTEST_ROW_NS, (seen_ns - watched->wait_start_ns) / ROW_DIVISOR)) {
        watched->wait.id = 0;
        watched->row_start_ns = seen_ns;
    }
    scribe_credit(census->scribe, &watched->wait, watched->owed_ns + more_ns, is_certain ? CERTAIN_GRAIN_NS : NEVER);
}

static void close_account(const Census *census, Watched *watched, int64_t end_ns)
{
    watched->has_gone = true;
    if (!watched->account.row)
        return;
    credit_wait(census, watched, end_ns - watched->account.read_ns);
    account_close(&watched->account, end_ns, watched->is_blocked);
}

/* `times` are from before, and become those from after. A stack is worthless if its thread ran while it was read. */
static bool observe_wait(Census *census, Watched *watched, TaskTimes *times)
{
    Account *account = &watched->account;
    if (watched->call_fd < 0)
        watched->call_fd = procfs_open(account->process->pid, account->tid, "syscall", O_RDONLY);
    uint64_t slices = times->slices;
    Sample sample;
    if (!blocked_sample(account->process, account->tid, watched->call_fd, &census->stack, &sample) ||
        !account_read_times(account, times) || times->slices != slices || account->process->is_gone)
        return false;
    sample.time_ns = session_now_ns(census->session);
    watched->wait = scribe_observe(census->scribe, &sample);
    watched->wait_start_ns = watched->row_start_ns = sample.time_ns;
    watched->last_lock = watched->wait.row.cause == CAUSE_LOCK ? watched->wait.row.object : watched->last_lock;
    return true;
}

static bool is_still(const Watched *watched)
{
    if (!watched->account.row)
        return !watched->was_awake;
    return watched->is_blocked && watched->account.read_ns - watched->wait_start_ns >= STILL_NS;
}

static void plan_next_look(const Census *census, Watched *watched)
{
    int64_t now_ns = watched->account.read_ns;
    double longest_ns = fmax(LONGEST_REST_NS, 2 * census->all->len * STILL_LOOK_COST_NS / census->allowance);
    double rest_ns = fmin((double)(now_ns - watched->wait_start_ns) / REST_DIVISOR, longest_ns);
    watched->due_ns = is_still(watched) ? now_ns + (int64_t)(rest_ns * g_random_double_range(0.5, 1)) : 0;
    if (is_still(watched)) {
        account_rest(&watched->account);
        fd_close(&watched->call_fd);
    }
}

/* The survey has few turns among very many threads, and the samplers go by what it knows. */
static void note_waking(const Account *account, const TaskTimes *times)
{
    Thread *thread = process_find_thread(account->process, account->tid);
    if (thread && thread->sleep.slices != times->slices)
        thread->sleep.since_ns = 0;
}

static void look(Census *census, Watched *watched)
{
    Session *session = census->session;
    Account *account = &watched->account;
    int64_t half_ns = (session_now_ns(session) - account->read_ns) / 2;
    TaskTimes times;
    if (!account_read_times(account, &times)) {
        close_account(census, watched, session->wall_ns ?: account->read_ns + half_ns);
        return;
    }
    bool is_first = !account->row;
    bool was_blocked = watched->is_blocked;
    bool has_run = times.slices != account->times.slices || times.run_ns != account->times.run_ns;
    credit_wait(census, watched, half_ns);
    if (has_run && is_still(watched))
        note_waking(account, &times);
    if (has_run || !was_blocked)
        watched->is_blocked = observe_wait(census, watched, &times);
    if (has_run && watched->is_blocked && !is_first)
        census->calm_ticks = 0;
    account_update(account, session, times, !was_blocked && !watched->is_blocked && !is_first);
    watched->owed_ns = is_first ? account->row->ns[THREAD_BLOCKED] : half_ns;
    if (is_first && watched->is_blocked)
        watched->wait_start_ns -= watched->owed_ns;
    plan_next_look(census, watched);
}

/* Each kind of thread has a round of its own, so that neither can crowd out the other. */
static void make_round(Census *census, bool of_still)
{
    int64_t now_ns = session_now_ns(census->session);
    int64_t end_ns = now_ns + LONGEST_ROUND_NS;
    guint *cursor = &census->cursors[of_still];
    for (guint left = census->all->len; left > 0; left--) {
        *cursor = (*cursor + 1) % census->all->len;
        Watched *watched = g_ptr_array_index(census->all, *cursor);
        if (watched->due_ns > now_ns || watched->has_gone || watched->account.read_ns >= now_ns ||
            is_still(watched) != of_still)
            continue;
        look(census, watched);
        if (session_now_ns(census->session) >= end_ns)
            return;
    }
}

static void forget_those_gone(const Census *census)
{
    for (guint i = census->all->len; i-- > 0;) {
        const Watched *watched = g_ptr_array_index(census->all, i);
        if (!watched->has_gone)
            continue;
        g_hash_table_remove(census->by_tid, GINT_TO_POINTER(watched->account.tid));
        g_ptr_array_remove_index_fast(census->all, i);
    }
}

static bool waits_for_lock(const Watched *watched)
{
    return watched->is_blocked && watched->wait.row.cause == CAUSE_LOCK && watched->wait.row.object;
}

/* The only thread that could hold the lock, or NULL: of those that have waited for it before, and those beside the
 * waiter that are running. */
static const Watched *infer_holder(const Census *census, const Watched *waiter)
{
    ObjectId lock = waiter->wait.row.object;
    const Watched *holder = NULL;
    EACH_POINTER (Watched, watched, census->all) {
        bool runs_beside = !watched->is_blocked && watched->account.process == waiter->account.process;
        if ((watched->last_lock != lock && !runs_beside) ||
            (waits_for_lock(watched) && watched->wait.row.object == lock))
            continue;
        if (holder)
            return NULL;
        holder = watched;
    }
    return holder;
}

/* Of the lock that one waiter, chosen at random, waits for. */
static void seek_holder(Census *census)
{
    const Watched *waiter = NULL;
    int waiters = 0;
    EACH_POINTER (Watched, watched, census->all)
        if (waits_for_lock(watched) && g_random_int_range(0, ++waiters) == 0)
            waiter = watched;
    if (!waiter)
        return;
    Session *session = census->session;
    ObjectId lock = waiter->wait.row.object;
    pid_t named = holder_named_by(waiter->account.process, waiter->wait.futex_addr);
    if (named)
        g_hash_table_add(census->owned_locks, GUINT_TO_POINTER(lock));
    bool is_owned = g_hash_table_contains(census->owned_locks, GUINT_TO_POINTER(lock));
    const Watched *inferred = is_owned ? NULL : infer_holder(census, waiter);
    if (named)
        holder_record(session, census->scribe, waiter->account.process, named, lock, waiter->wait.futex_addr);
    else if (inferred)
        holder_record(session, census->scribe, inferred->account.process, inferred->account.tid, lock, 0);
    census->next_holder_ns = session_now_ns(session) + HOLDER_PERIOD_NS;
}

static void tick(Census *census, int64_t now_ns)
{
    take_in_new_threads(census);
    census->calm_ticks++;
    make_round(census, false);
    make_round(census, true);
    forget_those_gone(census);
    if (now_ns >= census->next_holder_ns)
        seek_holder(census);
    if (now_ns >= census->next_throttling_ns) {
        throttling_update(census->throttling);
        census->next_throttling_ns = now_ns + MAX(THROTTLING_PERIOD_NS, now_ns / THROTTLING_DIVISOR);
    }
}

/* A tick that had to read a module first costs far more than the next will, so no one tick counts for much. */
int64_t census_step(Census *census, int64_t due_ns)
{
    int64_t now_ns = session_now_ns(census->session);
    tick(census, now_ns);
    double cost_ns = session_price_wake_ns(census->session, session_now_ns(census->session) - now_ns);
    census->tick_cost_ns += (fmin(cost_ns, 3 * LONGEST_ROUND_NS) - census->tick_cost_ns) / COST_MEMORY;
    double allowance = target_leaves_cpu_idle(census->session->target) ? ALLOWANCE_WITH_IDLE_CPU : census->allowance;
    double rate_hz = census->calm_ticks > TICKS_TO_CALM ? fmin(census->rate_hz, CALM_LOOKS_HZ) : census->rate_hz;
    double period_ns = fmax(SECONDS / rate_hz, census->tick_cost_ns / allowance);
    return MAX(now_ns, due_ns) + (int64_t)(period_ns * g_random_double_range(0.5, 1.5));
}

double census_system_share(const Census *census)
{
    int64_t system_ns = 0;
    int64_t running_ns = 1;
    EACH_POINTER (Watched, watched, census->all) {
        system_ns += watched->account.system_ns;
        running_ns += watched->account.row ? watched->account.row->ns[THREAD_RUNNING] : 0;
    }
    return system_ns >= LEAST_TELLING_SYSTEM_NS ? (double)system_ns / (double)running_ns : 0;
}

/* An attached target is still at work, so a long last round keeps to the budget by pausing. */
void census_finish(Census *census)
{
    Session *session = census->session;
    take_in_new_threads(census);
    int64_t paused_ns = clock_now_ns();
    EACH_POINTER (Watched, watched, census->all) {
        look(census, watched);
        if (!watched->has_gone)
            close_account(census, watched, session->wall_ns);
        if (clock_now_ns() - paused_ns < LEDGER_MAX_SAVINGS_NS || target_leaves_cpu_idle(session->target))
            continue;
        g_usleep((gulong)(LEDGER_MAX_SAVINGS_NS / session->ledger.allowance / MICROSECONDS));
        paused_ns = clock_now_ns();
    }
    throttling_update(census->throttling);
}

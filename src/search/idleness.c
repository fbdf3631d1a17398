#include "search/idleness.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "profile/draft_rows.h"

#define HARDLY_EVER 0.05 /* of a thread's life */
#define BRIEF 0.25
#define NEARLY_ALWAYS 0.8
#define FAR_MORE 10
#define LEAST_REGULAR_WAKEUPS 8
#define LEAST_WAKEUPS_PER_S 2.0

typedef struct {
    double life_ns;
    double work_ns; /* running, queueing, or in a wait that is never idle */
    double idle_ns;
} Life;

/* Those that wait at one place. */
typedef struct {
    const ThreadRow *first;
    bool are_several;
} Waiters;

struct Idleness {
    const Draft *draft;
    GHashTable *lives;   /* by ThreadRow */
    GHashTable *waiters; /* by place */
    double work_ns;      /* of all threads */
    double longest_life_ns;
    const ThreadRow *busiest; /* by work */
    bool awaits_events;       /* some thread does, so this is a server of some kind */
    bool has_regular_waker;
};

static double toll_ns(const Toll *toll)
{
    return toll->all.ns * toll_factor(toll);
}

static bool is_always_idle(const TollKey *key)
{
    return key->cause == CAUSE_EVENTS || key->cause == CAUSE_CHILD ||
           (key->cause == CAUSE_UNSEEN && key->state != THREAD_RUNNING);
}

static bool is_on(const Idleness *idleness, const TollKey *key, ObjectKind kind)
{
    return key->cause == CAUSE_IO && key->object && draft_object_row(idleness->draft, key->object)->kind == kind;
}

static bool is_on_stream(const Idleness *idleness, const TollKey *key)
{
    return is_on(idleness, key, OBJECT_PIPE) || is_on(idleness, key, OBJECT_PEER) ||
           is_on(idleness, key, OBJECT_CLIENTS);
}

static bool is_on_condition(const TollKey *key)
{
    return key->cause == CAUSE_CONDITION || key->cause == CAUSE_TIMED_CONDITION;
}

static bool may_be_idle(const Idleness *idleness, const TollKey *key)
{
    return key->state == THREAD_BLOCKED && (is_on_condition(key) || key->cause == CAUSE_SLEEP ||
                                            key->cause == CAUSE_TEAM || is_on_stream(idleness, key));
}

static bool may_be_in_pool(const Idleness *idleness, const TollKey *key)
{
    return key->state == THREAD_BLOCKED && (is_on_condition(key) || is_on(idleness, key, OBJECT_CLIENTS));
}

static bool may_be_errand(const Idleness *idleness, const TollKey *key)
{
    return key->state == THREAD_BLOCKED && (key->cause == CAUSE_SLEEP || is_on(idleness, key, OBJECT_PEER));
}

static void *place_of_wait(const TollKey *key)
{
    return (void *)((uintptr_t)place_to_key(key->path[0]) * 0x9e3779b97f4a7c15 + (uintptr_t)place_to_key(key->path[1]));
}

static void *find_or_add(GHashTable *table, void *key, size_t size)
{
    void *value = g_hash_table_lookup(table, key);
    if (!value)
        g_hash_table_insert(table, key, value = g_malloc0(size));
    return value;
}

static bool wakes_regularly(const ThreadRow *thread, const Life *life)
{
    return thread->wakeups >= LEAST_REGULAR_WAKEUPS &&
           (double)thread->wakeups >= LEAST_WAKEUPS_PER_S * life->life_ns / SECONDS;
}

static const Life *life_of(const Idleness *idleness, const ThreadRow *thread)
{
    return g_hash_table_lookup(idleness->lives, thread);
}

static void note_toll(Idleness *idleness, const Toll *toll)
{
    const TollKey *key = &toll->key;
    Life *life = find_or_add(idleness->lives, key->thread, sizeof(Life));
    life->life_ns += toll_ns(toll);
    if (!is_always_idle(key) && !may_be_idle(idleness, key)) {
        life->work_ns += toll_ns(toll);
        idleness->work_ns += toll_ns(toll);
        if (!idleness->busiest || life->work_ns > life_of(idleness, idleness->busiest)->work_ns)
            idleness->busiest = key->thread;
    }
    idleness->awaits_events |= key->cause == CAUSE_EVENTS;
    /* A parent that only waits for its child may have lost its CPU that often on the way there. */
    bool is_woken = key->state == THREAD_BLOCKED && key->cause != CAUSE_CHILD && key->cause != CAUSE_UNSEEN;
    idleness->has_regular_waker |= is_woken && key->thread->wakeups >= LEAST_REGULAR_WAKEUPS;
    idleness->longest_life_ns = fmax(idleness->longest_life_ns, life->life_ns);
    if (may_be_in_pool(idleness, key) || may_be_errand(idleness, key)) {
        Waiters *waiters = find_or_add(idleness->waiters, place_of_wait(key), sizeof(Waiters));
        waiters->first = waiters->first ?: key->thread;
        waiters->are_several |= waiters->first != key->thread;
    }
}

static bool has_company(const Idleness *idleness, const TollKey *key)
{
    return ((const Waiters *)g_hash_table_lookup(idleness->waiters, place_of_wait(key)))->are_several;
}

/* Such a thread may do little itself and still set the program's pace. */
static bool is_part_of_the_work(const Idleness *idleness, const TollKey *key)
{
    bool is_main = key->thread->thread == key->thread->process;
    return key->cause == CAUSE_TEAM || is_on_stream(idleness, key) || (is_main && key->cause == CAUSE_CONDITION);
}

/* One of many short-lived threads or programs, each started for a job of which this wait is a part. */
static bool is_errand(const Idleness *idleness, const TollKey *key, const Life *life)
{
    if (!may_be_errand(idleness, key) || !has_company(idleness, key))
        return false;
    const ThreadRow *first = draft_find_thread(idleness->draft, key->thread->process);
    const Life *outer = first == key->thread ? NULL : life_of(idleness, first);
    return life->life_ns < BRIEF * (outer ? outer->life_ns : idleness->longest_life_ns);
}

/* The stages of a pipeline wait for the one program that never does, and that is where the time goes. */
static bool awaits_slowest_stage(const Idleness *idleness, const TollKey *key, const Life *life)
{
    const ThreadRow *busiest = idleness->busiest;
    return is_on(idleness, key, OBJECT_PIPE) && busiest && busiest->program != key->thread->program &&
           life_of(idleness, busiest)->work_ns >= NEARLY_ALWAYS * life->life_ns;
}

bool idleness_covers(const Idleness *idleness, const Toll *toll)
{
    const TollKey *key = &toll->key;
    if (!may_be_idle(idleness, key))
        return is_always_idle(key);
    if (may_be_in_pool(idleness, key) && has_company(idleness, key))
        return true;
    const Life *life = life_of(idleness, key->thread);
    if (awaits_slowest_stage(idleness, key, life))
        return true;
    if (life->work_ns >= HARDLY_EVER * life->life_ns || is_errand(idleness, key, life))
        return false;
    bool is_regular = wakes_regularly(key->thread, life);
    if (is_regular && is_part_of_the_work(idleness, key))
        return false;
    /* So little work may have had no sample. */
    double own_ns = fmax(life->work_ns, (double)key->thread->ns[THREAD_RUNNING]);
    double others_ns = idleness->work_ns - life->work_ns;
    bool do_others_work = others_ns >= HARDLY_EVER * life->life_ns && others_ns >= FAR_MORE * own_ns;
    bool is_left_out = key->thread->wakeups < LEAST_REGULAR_WAKEUPS && idleness->has_regular_waker;
    return do_others_work || idleness->awaits_events || is_left_out;
}

static void mark_idle_threads(const Idleness *idleness, const Tolls *tolls)
{
    EACH_POINTER (Toll, toll, tolls->all)
        if (idleness_covers(idleness, toll))
            ((Life *)g_hash_table_lookup(idleness->lives, toll->key.thread))->idle_ns += toll_ns(toll);
    GHashTableIter lives;
    g_hash_table_iter_init(&lives, idleness->lives);
    ThreadRow *thread;
    for (Life *life; g_hash_table_iter_next(&lives, (void **)&thread, (void **)&life);)
        thread->is_idle = life->idle_ns >= (1 - HARDLY_EVER) * life->life_ns;
}

Idleness *idleness_judge(const Tolls *tolls)
{
    Idleness *idleness = g_new(Idleness, 1);
    *idleness = (Idleness){tolls->draft, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .waiters = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    EACH_POINTER (Toll, toll, tolls->all)
        note_toll(idleness, toll);
    mark_idle_threads(idleness, tolls);
    return idleness;
}

void idleness_free(Idleness *idleness)
{
    g_hash_table_unref(idleness->lives);
    g_hash_table_unref(idleness->waiters);
    g_free(idleness);
}

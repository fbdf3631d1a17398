#include "search/picture.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "search/idleness.h"

/* A thread that was never seen at the barrier must work this much more than any that was, to be taken for the slow one.
 */
#define OUTSIDER_MARGIN 1.1

typedef struct {
    double team_ns;
    double work_ns;
} Worker;

static Hypothesis hypothesis_of(const TollKey *key)
{
    switch (key->cause) {
    case CAUSE_UNSEEN:
        return key->state == THREAD_RUNNING ? HYPOTHESIS_CPU : HYPOTHESIS_WAIT;
    case CAUSE_CPU:
        return HYPOTHESIS_CPU;
    case CAUSE_QUEUE:
        return HYPOTHESIS_RUNQUEUE;
    case CAUSE_LOCK:
        return HYPOTHESIS_LOCK;
    case CAUSE_IO:
        return HYPOTHESIS_IO;
    case CAUSE_SMALL_IO:
        return HYPOTHESIS_SMALL_IO;
    case CAUSE_FAULT:
        return HYPOTHESIS_FAULTS;
    default:
        return HYPOTHESIS_WAIT;
    }
}

static void add_to_worker(GHashTable *workers, const TollKey *key, double ns)
{
    Worker *worker = g_hash_table_lookup(workers, key->thread);
    if (!worker)
        g_hash_table_insert(workers, key->thread, worker = g_new0(Worker, 1));
    *(key->cause == CAUSE_TEAM ? &worker->team_ns : &worker->work_ns) += ns;
}

/* Of the threads that run the same program as the one that waits most for its team. */
static const ThreadRow *find_slow_worker(GHashTable *workers)
{
    const ThreadRow *thread;
    const Worker *worker;
    const ThreadRow *most_patient = NULL;
    double most_ns = 0;
    GHashTableIter all;
    for (g_hash_table_iter_init(&all, workers); g_hash_table_iter_next(&all, (void **)&thread, (void **)&worker);) {
        most_patient = worker->team_ns > most_ns ? thread : most_patient;
        most_ns = fmax(most_ns, worker->team_ns);
    }
    const ThreadRow *slowest = NULL;
    most_ns = 0;
    for (g_hash_table_iter_init(&all, workers);
         most_patient && g_hash_table_iter_next(&all, (void **)&thread, (void **)&worker);) {
        double work_ns = worker->work_ns / (worker->team_ns > 0 ? 1 : OUTSIDER_MARGIN);
        if (thread->program == most_patient->program && work_ns > most_ns) {
            slowest = thread;
            most_ns = work_ns;
        }
    }
    return slowest;
}

/* A thread can be said to wait for the slow one only for as long as that works more. */
static double imbalanced_share(GHashTable *workers, const ThreadRow *slow, const TollKey *key)
{
    if (!slow || key->cause != CAUSE_TEAM || key->thread->program != slow->program)
        return 0;
    const Worker *worker = g_hash_table_lookup(workers, key->thread);
    double lead_ns = ((const Worker *)g_hash_table_lookup(workers, slow))->work_ns - worker->work_ns;
    return fmin(fmax(lead_ns / worker->team_ns, 0), 1);
}

static void move_share(GArray *to, Charge *charge, double share)
{
    Charge moved = {charge->toll, charge->ns * share, charge->recent_ns * share};
    if (moved.ns > 0)
        g_array_append_val(to, moved);
    charge->ns -= moved.ns;
    charge->recent_ns -= moved.recent_ns;
}

static void find_deeper_causes(Picture *picture, GHashTable *workers)
{
    picture->slow_worker = find_slow_worker(workers);
    EACH_ITEM (Charge, charge, picture->charges[HYPOTHESIS_WAIT])
        move_share(picture->charges[HYPOTHESIS_IMBALANCE], charge,
                   imbalanced_share(workers, picture->slow_worker, &charge->toll->key));
    EACH_ITEM (Charge, charge, picture->charges[HYPOTHESIS_RUNQUEUE]) {
        const ThreadRow *thread = charge->toll->key.thread;
        move_share(picture->charges[HYPOTHESIS_THROTTLED], charge,
                   fmin((double)thread->throttled_ns / (double)MAX(thread->ns[THREAD_RUNNABLE], 1), 1));
    }
}

/* Samples also miss time in pauses, and as threads start. Once the run is over, the kernel's total tells how much. */
static double kernel_share_of_unseen(const Tolls *tolls)
{
    double unseen_ns = 0;
    EACH_POINTER (Toll, toll, tolls->all)
        unseen_ns += toll->all.ns * toll_factor(toll) * toll_unseen_share(toll);
    double system_ns = value_number(draft_get(tolls->draft, "unsampled_system_ns"));
    return system_ns >= 0 && system_ns < unseen_ns ? system_ns / unseen_ns : 1;
}

static void add_charge(Picture *picture, Charge charge, double kernel_share)
{
    double kept_share = 1 - toll_unseen_share(charge.toll) * kernel_share;
    Charge kept = {charge.toll, charge.ns * kept_share, charge.recent_ns * kept_share};
    picture->kernel_ns += charge.ns - kept.ns;
    if (kept_share > 0)
        g_array_append_val(picture->charges[hypothesis_of(&charge.toll->key)], kept);
}

Picture picture_take(const Tolls *tolls, bool counts_idle)
{
    Picture picture = {0};
    for (Hypothesis hypothesis = 0; hypothesis < HYPOTHESIS_COUNT; hypothesis++)
        picture.charges[hypothesis] = g_array_new(FALSE, FALSE, sizeof(Charge));
    g_autoptr(Idleness) idleness = counts_idle ? NULL : idleness_judge(tolls);
    g_autoptr(GHashTable) workers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double kernel_share = kernel_share_of_unseen(tolls);
    EACH_POINTER (Toll, toll, tolls->all) {
        double factor = toll_factor(toll);
        Charge charge = {toll, toll->all.ns * factor, toll->recent.ns * factor};
        if (idleness && idleness_covers(idleness, toll)) {
            picture.idle_ns += charge.ns;
            continue;
        }
        tally_add_scaled(&picture.whole, toll->all, factor);
        tally_add_scaled(&picture.recent, toll->recent, factor);
        add_to_worker(workers, &toll->key, charge.ns);
        add_charge(&picture, charge, kernel_share);
    }
    find_deeper_causes(&picture, workers);
    return picture;
}

void picture_clear(Picture *picture)
{
    for (Hypothesis hypothesis = 0; hypothesis < HYPOTHESIS_COUNT; hypothesis++)
        g_clear_pointer(&picture->charges[hypothesis], g_array_unref);
}

uint32_t selection_get(Selection selection, Dimension dimension)
{
    const uint32_t values[] = {selection.function, selection.object, (uint32_t)selection.process,
                               (uint32_t)selection.thread};
    return values[dimension];
}

Selection selection_with(Selection selection, Dimension dimension, uint32_t value)
{
    return (Selection){dimension == BY_FUNCTION ? value : selection.function,
                       dimension == BY_OBJECT ? value : selection.object,
                       dimension == BY_PROCESS ? (int32_t)value : selection.process,
                       dimension == BY_THREAD ? (int32_t)value : selection.thread};
}

static Selection selection_of(const Charge *charge)
{
    const TollKey *key = &charge->toll->key;
    return (Selection){key->path[0].function, key->object, key->thread->process, key->thread->thread};
}

static bool is_selected(const Charge *charge, Selection selection)
{
    Selection own = selection_of(charge);
    return (!selection.function || selection.function == own.function) &&
           (!selection.object || selection.object == own.object) &&
           (!selection.process || selection.process == own.process) &&
           (!selection.thread || selection.thread == own.thread);
}

Charge charges_add_up(const GArray *charges, Selection selection)
{
    Charge sum = {0};
    EACH_ITEM (Charge, charge, charges) {
        if (is_selected(charge, selection)) {
            sum.ns += charge->ns;
            sum.recent_ns += charge->recent_ns;
        }
    }
    return sum;
}

GArray *charges_select(const GArray *charges, Selection selection)
{
    GArray *selected = g_array_new(FALSE, FALSE, sizeof(Charge));
    EACH_ITEM (Charge, charge, charges)
        if (is_selected(charge, selection))
            g_array_append_vals(selected, charge, 1);
    return selected;
}

void charges_remove(GArray *charges, Selection selection)
{
    for (guint i = charges->len; i-- > 0;)
        if (is_selected(&g_array_index(charges, Charge, i), selection))
            g_array_remove_index_fast(charges, i);
}

static int compare_greatest_first(const void *a, const void *b)
{
    return COMPARE(((const Part *)b)->ns, ((const Part *)a)->ns);
}

GArray *charges_split(const GArray *charges, Selection selection, Dimension dimension)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(Part));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    EACH_ITEM (Charge, charge, charges) {
        uint32_t value = selection_get(selection_of(charge), dimension);
        if (!value || !is_selected(charge, selection))
            continue;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GUINT_TO_POINTER(value)));
        if (!number) {
            number = g_array_append_vals(parts, &(Part){value, 0}, 1)->len;
            g_hash_table_insert(numbers, GUINT_TO_POINTER(value), GUINT_TO_POINTER(number));
        }
        g_array_index(parts, Part, number - 1).ns += charge->ns;
    }
    g_array_sort(parts, compare_greatest_first);
    return parts;
}

#include "phase/counting.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "phase/namer.h"
#include "probe/meter.h"

#define HOT_SHARE 0.05
#define LEAST_COUNTED_NS (20.0 * MILLISECONDS) /* a running thread's CPU time moves only at ticks */
#define LONGEST_STAY_NS (200 * MILLISECONDS)
#define BETWEEN_STUDIES_NS (100 * MICROSECONDS)
#define WAIT_FOR_SAVINGS_NS (100 * MILLISECONDS)

enum {
    HOT_FUNCTIONS = 4,
    MOST_SUBJECTS = 64,
    MOST_ORDERS = 64,
    TURNS_GROWTH = 3, /* a phase is counted again when it has run this many times as long */
    LEAST_TURNS = 10,
    LEAST_CALLS = 3, /* fewer say only that its calls are long, or that it was not at work just then */
    /* Before its first probe, all of a module's code is scanned: at about 30 ms and 1 MB for each MB. */
    MOST_CODE_BYTES = 4 << 20,
};

/* A function that has been hot. */
typedef struct {
    Key key;
    const Function *function; /* its module is held */
    bool is_studied;
    Gauge *gauge; /* NULL if it was declined */
    Claim claim;
    Key phase; /* of its last stay */
} Counted;

typedef struct {
    Key phase;
    bool is_used;
    uint64_t turns, turns_due;      /* intervals of the phase */
    Counted *wanted[HOT_FUNCTIONS]; /* ends at a NULL */
} Order;

struct Counting {
    Session *session;
    Meter *meter;
    Digest *names;
    GPtrArray *subjects; /* Counted */
    Order orders[MOST_ORDERS];
    unsigned next_order;
    Order stay; /* what is being counted; its first is NULL if nothing is */
    int64_t stay_end_ns;
    bool has_probes; /* some may still be in */
};

static void counted_free(void *counted)
{
    module_free(((Counted *)counted)->function->module);
    g_free(counted);
}

Counting *counting_new(Session *session, GError **error)
{
    Meter *meter = meter_new(session, error);
    if (!meter)
        return NULL;
    meter_price_watching(meter);
    Counting *counting = g_new(Counting, 1);
    *counting = (Counting){session, meter, digest_new(), .subjects = g_ptr_array_new_with_free_func(counted_free)};
    return counting;
}

void counting_free(Counting *counting)
{
    meter_free(counting->meter);
    g_ptr_array_unref(counting->subjects);
    digest_free(counting->names);
    g_free(counting);
}

static Order *find_order(Counting *counting, Key phase)
{
    for (Order *order = counting->orders; order < counting->orders + MOST_ORDERS; order++)
        if (order->phase == phase && order->is_used)
            return order;
    return NULL;
}

static Counted *subject_of(const Counting *counting, const Digest *detail, Key key)
{
    EACH_POINTER (Counted, counted, counting->subjects)
        if (counted->key == key)
            return counted;
    const Function *function = function_of_key(counting->session->target, detail, key);
    if (!function || function->is_plt || counting->subjects->len == MOST_SUBJECTS)
        return NULL;
    Counted *counted = g_memdup2(&(Counted){key, function, .claim.is_withdrawn = true}, sizeof *counted);
    module_hold(function->module);
    digest_copy_function(counting->names, detail, key);
    g_ptr_array_add(counting->subjects, counted);
    return counted;
}

static int compare_most_first(const void *a, const void *b)
{
    return COMPARE(((const DigestCalls *)b)->cpu_ns, ((const DigestCalls *)a)->cpu_ns);
}

static void choose_functions(const Counting *counting, const Digest *detail, Order *order)
{
    g_autoptr(Digest) selves = digest_new();
    int64_t all_ns = 0;
    EACH_ITEM (DigestDetail, row, detail->details) {
        digest_add_calls(
            selves, &(DigestCalls){.function = digest_frame(detail, row->stack)->function, .cpu_ns = row->weight_ns});
        all_ns += row->weight_ns;
    }
    g_array_sort(selves->calls, compare_most_first);
    memset((void *)order->wanted, 0, sizeof order->wanted);
    size_t count = 0;
    EACH_ITEM (DigestCalls, self, selves->calls)
        if (count < HOT_FUNCTIONS && (double)self->cpu_ns >= HOT_SHARE * (double)all_ns)
            count += (order->wanted[count] = subject_of(counting, detail, self->function)) != NULL;
}

void counting_note_detail(Key phase, const Digest *detail, void *counting)
{
    Counting *self = counting;
    Order *order = find_order(self, phase);
    if (!order) {
        order = &self->orders[self->next_order++ % MOST_ORDERS];
        *order = (Order){phase, .is_used = true};
    }
    choose_functions(self, detail, order);
}

static void decline(const Counting *counting, const Counted *counted, const char *reason)
{
    g_autofree char *what = g_strconcat("the calls of ", function_name(counted->function), NULL);
    draft_add_skipped(counting->session->draft, what, reason);
}

/* Does about a millisecond of it. */
static void study(const Counting *counting, Counted *counted)
{
    g_autoptr(GError) error = NULL;
    if (module_code_bytes(counted->function->module) > MOST_CODE_BYTES)
        fail(&error, SONDE_ERROR_DECLINED, "its module is too large to study cheaply; count them with: sonde probe");
    else if (!patcher_study(meter_patcher(counting->meter), counted->function->module))
        return;
    else
        counted->gauge = meter_add(counting->meter, counted->function, false, HOT_SHARE, &counted->claim, &error);
    counted->is_studied = true;
    if (error)
        decline(counting, counted, error->message);
}

#define EACH_WANTED(counted, order)                                                                                    \
    for (Counted **at = (order)->wanted, *(counted); at < (order)->wanted + HOT_FUNCTIONS && ((counted) = *at); at++)

static void begin_stay(Counting *counting, Order *order)
{
    EACH_WANTED(counted, order)
    if (!counted->is_studied)
        return;
    counting->stay = *order;
    counting->stay_end_ns = session_now_ns(counting->session) + LONGEST_STAY_NS;
    order->turns_due = MAX(order->turns * TURNS_GROWTH, LEAST_TURNS);
    EACH_WANTED(counted, &counting->stay)
    {
        if (!counted->gauge)
            continue;
        if (counted->phase != order->phase)
            counted->gauge->steady = (CallRate){0};
        counted->phase = order->phase;
        counted->claim.is_withdrawn = false;
        counting->has_probes = true;
    }
    if (counting->has_probes)
        target_survey_now(counting->session->target);
}

static void withdraw(Counting *counting)
{
    EACH_WANTED(counted, &counting->stay)
    counted->claim.is_withdrawn = true;
}

/* What is too little to go by is kept, and the next stay in the same phase adds to it. */
static void take_count(const Counting *counting, Counted *counted, Digest *digest)
{
    CallRate *rate = &counted->gauge->steady;
    if (rate->cpu_ns < LEAST_COUNTED_NS || rate->calls < LEAST_CALLS)
        return;
    digest_copy_function(digest, counting->names, counted->key);
    digest_add_calls(digest, &(DigestCalls){counting->stay.phase, counted->key, (uint64_t)rate->calls,
                                            llround(program_time_ns(rate->cpu_ns, rate->cost_ns))});
    *rate = (CallRate){0};
}

static void end_stay(Counting *counting, bool counts, Digest *digest)
{
    withdraw(counting);
    EACH_WANTED(counted, &counting->stay)
    {
        Gauge *gauge = counted->gauge;
        if (gauge && gauge->probe->refusal)
            decline(counting, counted, gauge->probe->refusal);
        else if (gauge && counts)
            take_count(counting, counted, digest);
        else if (gauge)
            gauge->steady = (CallRate){0};
    }
    counting->stay.wanted[0] = NULL;
}

void counting_turn(Counting *counting, Key phase, bool is_free, Digest *digest)
{
    Order *order = find_order(counting, phase);
    bool is_due = order && ++order->turns >= order->turns_due;
    if (counting->stay.wanted[0])
        end_stay(counting, counting->stay.phase == phase, digest);
    else if (is_due && is_free && !counting->has_probes &&
             counting->session->ledger.balance_ns >= LEDGER_MAX_SAVINGS_NS / 2)
        begin_stay(counting, order);
}

static bool is_any_in(const Counting *counting)
{
    EACH_POINTER (Counted, counted, counting->subjects)
        if (counted->gauge && (counted->gauge->probe->installs > 0 || !counted->claim.is_withdrawn))
            return true;
    return false;
}

/* A child that was forked during the stay has the probes too, so they are out only once a survey finds none. */
static int64_t step_probes(Counting *counting)
{
    if (session_now_ns(counting->session) >= counting->stay_end_ns)
        withdraw(counting);
    int64_t due_ns = meter_step(counting->meter);
    if (is_any_in(counting))
        return due_ns;
    target_survey_now(counting->session->target);
    counting->has_probes = patcher_has_news(meter_patcher(counting->meter));
    return counting->has_probes ? due_ns : NEVER;
}

bool counting_has_probes(const Counting *counting)
{
    return counting->has_probes;
}

int64_t counting_step(Counting *counting)
{
    Session *session = counting->session;
    if (counting->has_probes)
        return step_probes(counting);
    EACH_POINTER (Counted, counted, counting->subjects) {
        if (counted->is_studied)
            continue;
        session_settle(session);
        if (!session_may_work(session))
            return session_now_ns(session) + WAIT_FOR_SAVINGS_NS;
        study(counting, counted);
        session_charge_own_time(session, COST_PROBES);
        return session_now_ns(session) + BETWEEN_STUDIES_NS;
    }
    return NEVER;
}

void counting_finish(Counting *counting, Digest *digest)
{
    meter_finish(counting->meter);
    end_stay(counting, false, digest);
}

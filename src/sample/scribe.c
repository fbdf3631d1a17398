#include "sample/scribe.h"

#include "profile/draft_rows.h"
#include "profile/paths.h"
#include "sample/causes.h"
#include "sample/reconcile.h"
#include "session/generated.h"

struct Scribe {
    Session *session;
    Causes *causes;
    Generated *generated;
    GArray *places;
    GArray *contexts;
    uint64_t stacks;
    uint64_t whole_stacks;
    ObservationListener *listener;
    void *listener_data;
    FunctionTest *is_marked;
    void *mark_data;
    Scope marked_scope;
};

Scribe *scribe_new(Session *session)
{
    Scribe *scribe = g_new(Scribe, 1);
    *scribe = (Scribe){
        .session = session,
        .causes = causes_new(session),
        .generated = generated_new(session->target, session->catalog),
        .places = g_array_new(FALSE, FALSE, sizeof(Place)),
        .contexts = g_array_new(FALSE, FALSE, sizeof(ContextId)),
    };
    return scribe;
}

void scribe_free(Scribe *scribe)
{
    causes_free(scribe->causes);
    generated_free(scribe->generated);
    g_array_unref(scribe->places);
    g_array_unref(scribe->contexts);
    g_free(scribe);
}

void scribe_listen(Scribe *scribe, ObservationListener *listener, void *data)
{
    scribe->listener = listener;
    scribe->listener_data = data;
}

void scribe_mark(Scribe *scribe, FunctionTest *is_marked, void *data, Scope scope)
{
    scribe->is_marked = is_marked;
    scribe->mark_data = data;
    scribe->marked_scope = scope;
}

static void add_stand_in(const Scribe *scribe, StandIn which)
{
    Place place = {.function = catalog_stand_in(scribe->session->catalog, which)};
    g_array_append_val(scribe->places, place);
}

static void list_places(const Scribe *scribe, const Sample *sample)
{
    const Stack *stack = sample->stack;
    g_array_set_size(scribe->places, 0);
    if (!stack) {
        add_stand_in(scribe, sample->activity == ACTIVITY_HIDDEN ? STAND_IN_UNSAMPLED : STAND_IN_KERNEL);
        return;
    }
    if (!stack->is_whole)
        add_stand_in(scribe, STAND_IN_TRUNCATED);
    for (guint i = stack->frames->len; i-- > 0;) {
        const Frame *frame = &g_array_index(stack->frames, Frame, i);
        Place place = frame->module ? catalog_place(scribe->session->catalog, frame)
                                    : generated_place(scribe->generated, sample->pid, frame);
        g_array_append_val(scribe->places, place);
    }
}

/* A function is entered with the stack pointer one return address below its caller's. */
static void find_marked_call(const Scribe *scribe, const Stack *stack, Observation *observation)
{
    guint depth = scribe->places->len;
    observation->row.scope = SCOPE_OUTSIDE;
    for (guint below = stack ? stack->frames->len : 0; below-- > 0;) {
        if (!scribe->is_marked(g_array_index(scribe->places, Place, depth - 1 - below).function, scribe->mark_data))
            continue;
        observation->row.scope = scribe->marked_scope;
        if (below + 1 < stack->frames->len)
            observation->call_sp = g_array_index(stack->frames, Frame, below + 1).sp - sizeof(uint64_t);
        return;
    }
}

Observation scribe_observe(Scribe *scribe, const Sample *sample)
{
    Session *session = scribe->session;
    list_places(scribe, sample);
    const Place *places = (const Place *)scribe->places->data;
    guint depth = scribe->places->len;
    ContextId *contexts = (ContextId *)g_array_set_size(scribe->contexts, depth)->data;
    Reading reading = causes_read(scribe->causes, sample, places, depth);
    Observation observation = {.pid = sample->pid, .futex_addr = reading.futex_addr};
    observation.row = (SampleRow){
        .time_ns = CLAMP(sample->time_ns, 0, session->wall_ns ?: NEVER),
        .context = path_add(session->draft, sample->pid, sample->tid, places, depth, contexts),
        .offset = places[depth - 1].offset,
        .state = sample->state,
        .cause = reading.cause,
        .object = reading.object,
        .bytes = reading.bytes,
    };
    catalog_want_lines(session->catalog, places[depth - 1]);
    if (reading.owner != NO_OWNER) {
        observation.row.owner = contexts[reading.owner];
        catalog_want_lines(session->catalog, places[reading.owner]);
    }
    if (scribe->is_marked)
        find_marked_call(scribe, sample->stack, &observation);
    scribe->stacks++;
    scribe->whole_stacks += !sample->stack || sample->stack->is_whole;
    return observation;
}

void scribe_credit(Scribe *scribe, Observation *observation, int64_t weight_ns, int64_t grain_ns)
{
    Draft *draft = scribe->session->draft;
    observation->row.weight_ns = weight_ns;
    observation->grain_ns = MIN(grain_ns, weight_ns);
    if (weight_ns <= 0)
        return;
    if (observation->id)
        draft_prolong_sample(draft, observation->id, weight_ns);
    else
        observation->id = draft_add_sample(draft, &observation->row);
    if (scribe->listener)
        scribe->listener(observation, scribe->listener_data);
}

/* The kernel shows no stack of a thread that waits for a CPU. It is taken to be the one with which the thread goes on,
 * after a gap between two of its samples. */
static void add_queueing(Scribe *scribe, ThreadRow *thread, Observation running)
{
    int64_t gap_ns = running.row.time_ns - thread->last_sample_ns - running.row.weight_ns;
    int64_t owed_ns = MIN(thread->ns[THREAD_RUNNABLE] - thread->sampled_ns[THREAD_RUNNABLE], gap_ns);
    thread->last_sample_ns = running.row.time_ns;
    if (owed_ns < running.row.weight_ns / 2)
        return;
    Observation queued = running;
    queued.id = 0;
    queued.row.time_ns -= (running.row.weight_ns + gap_ns) / 2;
    queued.row.state = THREAD_RUNNABLE;
    if (running.row.cause != CAUSE_TEAM) {
        queued.row.cause = CAUSE_QUEUE;
        queued.row.object = queued.row.bytes = 0;
    }
    scribe_credit(scribe, &queued, owed_ns, running.row.weight_ns);
}

void scribe_take_running(const Sample *sample, void *data)
{
    Scribe *scribe = data;
    /* That time is in the ledger. Here it would make a bottleneck of whatever is probed. */
    if (sample->stack && sample->stack->is_in_overhead)
        return;
    Observation observation = scribe_observe(scribe, sample);
    ThreadRow *thread = draft_thread(scribe->session->draft, sample->pid, sample->tid);
    thread->samples_miss_kernel = sample->misses_kernel;
    if (!thread->name && thread->running_samples == 0)
        thread->started_ns = MAX(observation.row.time_ns - sample->weight_ns, 0);
    scribe_credit(scribe, &observation, sample->weight_ns, sample->weight_ns);
    add_queueing(scribe, thread, observation);
}

uint64_t scribe_finish(Scribe *scribe)
{
    Draft *draft = scribe->session->draft;
    uint64_t named_late = generated_finish(scribe->generated);
    reconcile_samples(scribe->session->catalog, scribe->is_marked ? SCOPE_OUTSIDE : SCOPE_SEARCHED);
    draft_set_integer(draft, "samples", draft->samples->len);
    if (scribe->stacks)
        draft_set_real(draft, "stacks_whole", (double)scribe->whole_stacks / (double)scribe->stacks);
    return named_late;
}

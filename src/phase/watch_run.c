#include "phase/watch_run.h"

#include "base/scoped.h"
#include "base/text.h"
#include "phase/counting.h"
#include "phase/thrift.h"
#include "probe/visit.h"
#include "session/symbolize.h"

#define LOAN_TERM_NS (200.0 * MILLISECONDS)
#define TIDYING_PERIOD_NS (1 * SECONDS)

typedef struct {
    Session *session;
    const WatchOptions *options;
    Namer *namer;
    Thrift thrift;
    Lookout *lookout;
    Watcher *watcher;
    Counting *counting; /* these three may be NULL */
    Chronicle *chronicle;
    Digest *whole;
    int64_t batch_start_ns, batch_due_ns;
    int64_t tidy_due_ns;
    uint64_t intervals, intervals_profiled;
    int64_t cpu_ns;
} Watch;

static void watch_clear(Watch *watch)
{
    g_clear_pointer(&watch->counting, counting_free);
    g_clear_pointer(&watch->lookout, lookout_free);
    g_clear_pointer(&watch->namer, namer_free);
    g_clear_pointer(&watch->watcher, watcher_free);
    g_clear_pointer(&watch->chronicle, chronicle_free);
    g_clear_pointer(&watch->whole, digest_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

static void prepare_counting(Watch *watch)
{
    g_autoptr(GError) error = NULL;
    watch->counting = counting_new(watch->session, &error);
    if (watch->counting)
        watcher_listen(watch->watcher, counting_note_detail, watch->counting);
    else
        draft_add_skipped(watch->session->draft, "counts of calls", error->message);
}

static void close_batch(Watch *watch)
{
    const Outlet *outlet = watch->options->outlet;
    int64_t now_ns = session_now_ns(watch->session);
    g_autoptr(Digest) digest = watcher_take_digest(watch->watcher);
    if (watch->whole)
        digest_merge_within(watch->whole, digest, MOST_KEPT_FRAMES);
    if (outlet && digest->usages->len > 0)
        outlet->submit(outlet->data, g_steal_pointer(&digest), watch->session->started_ns + watch->batch_start_ns,
                       now_ns - watch->batch_start_ns);
    watch->batch_start_ns = now_ns;
    watch->batch_due_ns += ((now_ns - watch->batch_due_ns) / watch->options->batch_ns + 1) * watch->options->batch_ns;
}

static void end_interval(Watch *watch)
{
    const Outlet *outlet = watch->options->outlet;
    GArray *held = outlet && outlet->take_held ? outlet->take_held(outlet->data) : NULL;
    if (held)
        watcher_learn(watch->watcher, held);
    Interval interval = lookout_end_interval(watch->lookout);
    watch->intervals++;
    watch->intervals_profiled += interval.depth == DEPTH_DENSE;
    watch->cpu_ns += interval.cpu_ns;
    watcher_observe(watch->watcher, interval);
}

/* They may wait for the disk, which neither dense samples nor probes can bear. */
static void do_chores(Watch *watch)
{
    int64_t now_ns = session_now_ns(watch->session);
    if (now_ns >= watch->batch_due_ns)
        close_batch(watch);
    if (now_ns >= watch->tidy_due_ns) {
        thrift_tidy(&watch->thrift);
        watch->tidy_due_ns = now_ns + TIDYING_PERIOD_NS;
    }
}

static void begin_interval(const Watch *watch)
{
    lookout_begin_interval(watch->lookout, watcher_next_depth(watch->watcher));
    if (watch->counting)
        counting_turn(watch->counting, watcher_expected_phase(watch->watcher),
                      watcher_next_depth(watch->watcher) != DEPTH_DENSE, watcher_digest(watch->watcher));
}

static int64_t step(Watch *watch)
{
    bool is_between = lookout_step(watch->lookout);
    if (is_between)
        end_interval(watch);
    if ((is_between || !lookout_is_dense(watch->lookout)) && !(watch->counting && counting_has_probes(watch->counting)))
        do_chores(watch);
    if (is_between)
        begin_interval(watch);
    if (session_wants_progress(watch->session))
        session_show_progress(watch->session, "%s of %s intervals profiled", text_count(watch->intervals_profiled).text,
                              text_count(watch->intervals).text);
    int64_t due_ns = watch->counting ? counting_step(watch->counting) : NEVER;
    return MIN(due_ns, lookout_due_ns(watch->lookout));
}

static void add_lines(const Session *session)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(g_str_hash, g_str_equal);
    EACH_POINTER (Module, module, module_cache_modules(target_modules(session->target)))
        if (module_build_id(module))
            g_hash_table_insert(modules, (void *)module_build_id(module), module);
    Symbolized result;
    symbolize_from_modules(session->draft, modules, &result);
    g_ptr_array_unref(result.lacking);
}

static void fill_draft(const Watch *watch)
{
    Draft *draft = watch->session->draft;
    draft_set_text(draft, "policy", policy_names[watch->options->watcher.policy]);
    draft_set_integer(draft, "interval_ns", watch->options->lookout.interval_ns);
    draft_set_integer(draft, "intervals", (int64_t)watch->intervals);
    draft_set_integer(draft, "intervals_profiled", (int64_t)watch->intervals_profiled);
    if (!watch->whole)
        return;
    g_autoptr(GArray) spans = chronicle_spans(watch->chronicle);
    digest_rebuild(watch->whole, spans, draft);
    add_lines(watch->session);
}

static void finish(Watch *watch)
{
    lookout_step(watch->lookout);
    end_interval(watch);
    lookout_finish(watch->lookout);
    g_clear_pointer(&watch->lookout, lookout_free);
    if (watch->counting)
        counting_finish(watch->counting, watcher_digest(watch->watcher));
    visit_end(watch->session);
    close_batch(watch);
    fill_draft(watch);
}

bool watch_run(Session *session, const WatchOptions *options, GError **error)
{
    g_auto(Watch) watch = {session, options, namer_new(session->target, options->keeps_offsets),
                           .batch_due_ns = options->batch_ns};
    watch.thrift = (Thrift){target_modules(session->target), .namer = watch.namer};
    watch.lookout = lookout_new(session, watch.namer, &options->lookout, error);
    if (!watch.lookout)
        return false;
    watch.chronicle = options->keeps_profile ? chronicle_new() : NULL;
    watch.whole = options->keeps_profile ? digest_new() : NULL;
    watch.watcher = watcher_new(&options->watcher, watch.chronicle);
    if (options->counts_calls)
        prepare_counting(&watch);
    session->is_rebuilt = true;
    session_begin(session, fmin(session->budget * LOAN_TERM_NS, LEDGER_MAX_SAVINGS_NS));
    if (!target_start(session->target, error))
        return false;
    begin_interval(&watch);
    while (session_sleep(session, step(&watch), -1)) {
    }
    finish(&watch);
    return true;
}

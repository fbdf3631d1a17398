#include "search/search.h"

#include "base/scoped.h"

enum {
    /* Starters and retests are looked for once a window. The first are short, to get going. */
    FIRST_WINDOW_SAMPLES = 8,
    LONGEST_WINDOW_SAMPLES = 128,
    FIRST_RETEST_SAMPLES = 50,
    /* Choosing findings reads all the evidence, so it is done when that has grown by this fraction. */
    REVIEW_GROWTH_DIVISOR = 16,
};

#define FADED_SHARE (THRESHOLD / 2)
#define LEAST_OF_THRESHOLD 0.9 /* so that a little time in the kernel loses no finding */
#define LEAST_STUDY_NS (500 * MILLISECONDS)

/* What the search knows of one function. */
typedef struct {
    Experiment *test; /* the latest of HYPOTHESIS_CPU */
    Experiment *study;
    Snapshot verdict; /* when the test ended */
    Snapshot window;  /* when the window began */
    int64_t found_at_ns;
    Hint hint;
    bool was_pruned;
} Focus;

struct Search {
    Strategy strategy;
    const Evidence *evidence;
    History history;
    GArray *foci; /* by function */
    GPtrArray *open_tests;
    GPtrArray *studies;
    GArray *confirmed; /* functions whose test was true */
    GArray *findings;
    guint edges_followed;
    uint64_t window_samples;
    uint64_t window_end;
    uint64_t next_review;
    int64_t now_ns;
    bool is_closing;
    double weight;
    HintSource *hints;
    void *hint_data;
    GArray *likely; /* functions that wait to be seen on a CPU */
};

static Focus *focus_of(const Search *search, FunctionId function)
{
    return &g_array_index(search->foci, Focus, function);
}

static Snapshot snapshot_of(const Search *search, FunctionId function)
{
    return (Snapshot){search->evidence->all, evidence_function(search->evidence, function)->time};
}

typedef struct {
    Share total;
    Share own;
} Shares;

static Shares shares_since(const Search *search, FunctionId function, Snapshot then)
{
    Snapshot now = snapshot_of(search, function);
    if (search->is_closing)
        then = (Snapshot){0};
    Tally all = tally_since(now.all, then.all);
    return (Shares){share_of(now.time.total_ns - then.time.total_ns, all),
                    share_of(now.time.own_ns - then.time.own_ns, all)};
}

static Experiment *begin_experiment(const Search *search, Hypothesis hypothesis, FunctionId function, uint32_t parent,
                                    Priority priority)
{
    return history_add(&search->history, &(Experiment){
                                             .parent = parent,
                                             .hypothesis = hypothesis,
                                             .focus = function,
                                             .priority = priority,
                                             .started_ns = search->now_ns,
                                             .ended_ns = NEVER,
                                             .share = UNMEASURED,
                                             .start = snapshot_of(search, function),
                                         });
}

static Experiment *begin_test(const Search *search, FunctionId function, uint32_t parent, Priority priority)
{
    Experiment *test = begin_experiment(search, HYPOTHESIS_CPU, function, parent, priority);
    focus_of(search, function)->test = test;
    g_ptr_array_add(search->open_tests, test);
    return test;
}

Search *search_new(Strategy strategy, const Evidence *evidence)
{
    Search *search = g_new(Search, 1);
    *search = (Search){
        .strategy = strategy,
        .evidence = evidence,
        .history = history_new(),
        .foci = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Focus)), 1),
        .open_tests = g_ptr_array_new(),
        .studies = g_ptr_array_new(),
        .confirmed = g_array_new(FALSE, FALSE, sizeof(FunctionId)),
        .findings = g_array_new(FALSE, FALSE, sizeof(Finding)),
        .weight = 1,
        .likely = g_array_new(FALSE, FALSE, sizeof(FunctionId)),
        .window_samples = FIRST_WINDOW_SAMPLES,
        .window_end = FIRST_WINDOW_SAMPLES,
    };
    begin_test(search, PROGRAM, ROOT_EXPERIMENT, PRIORITY_MEDIUM);
    return search;
}

void search_free(Search *search)
{
    history_clear(&search->history);
    g_array_unref(search->foci);
    g_ptr_array_unref(search->open_tests);
    g_ptr_array_unref(search->studies);
    g_array_unref(search->confirmed);
    g_array_unref(search->findings);
    g_array_unref(search->likely);
    g_free(search);
}

void search_take_hints(Search *search, HintSource *source, void *data)
{
    search->hints = source;
    search->hint_data = data;
}

void search_count_hinted(const Search *search, unsigned *started, unsigned *pruned)
{
    *started = *pruned = 0;
    EACH_ITEM (Focus, focus, search->foci) {
        *started += focus->hint == HINT_LIKELY && focus->test;
        *pruned += focus->was_pruned && !focus->test;
    }
}

void search_set_weight(Search *search, double weight)
{
    search->weight = weight;
}

static bool matters(const Search *search, double share_of_cpu)
{
    return share_of_cpu * search->weight >= THRESHOLD * LEAST_OF_THRESHOLD;
}

static bool is_confirmed(const Search *search, FunctionId function)
{
    const Experiment *test = focus_of(search, function)->test;
    return test && test->verdict == VERDICT_TRUE;
}

static Experiment *refine(const Search *search, const Experiment *parent, FunctionId function, Priority priority)
{
    Experiment *test = focus_of(search, function)->test ?: begin_test(search, function, parent->id, priority);
    history_link(&search->history, parent, test);
    return test;
}

static void refine_into_callee(const Search *search, const Experiment *parent, FunctionId callee)
{
    Focus *focus = focus_of(search, callee);
    if (focus->hint == HINT_UNLIKELY && !focus->test)
        focus->was_pruned = true;
    else
        refine(search, parent, callee, PRIORITY_LOW);
}

static void follow_new_edges(Search *search)
{
    for (const GArray *edges = search->evidence->edges; search->edges_followed < edges->len; search->edges_followed++) {
        SeenCall edge = g_array_index(edges, SeenCall, search->edges_followed);
        if (is_confirmed(search, edge.caller))
            refine_into_callee(search, focus_of(search, edge.caller)->test, edge.callee);
    }
}

static void begin_study(const Search *search, FunctionId function, double time_share)
{
    Focus *focus = focus_of(search, function);
    if (focus->study || search->is_closing || !matters(search, time_share))
        return;
    focus->study = begin_experiment(search, HYPOTHESIS_MANY_CALLS, function, focus->test->id, PRIORITY_MEDIUM);
    CallStudy study = call_study_begin(function, time_share, focus->study->start.time, search->now_ns);
    focus->study->study = g_memdup2(&study, sizeof study);
    g_ptr_array_add(search->studies, focus->study->study);
}

/* Returns whether it has ended. */
static bool judge(const Search *search, Experiment *test)
{
    Shares shares = shares_since(search, test->focus, test->start);
    if (shares.total.samples == 0 || (shares.total.samples < test->least_samples && !search->is_closing))
        return false;
    test->share = shares.total.value * search->weight;
    Verdict of_program = matters(search, 1) ? VERDICT_TRUE : search->is_closing ? VERDICT_FALSE : VERDICT_UNKNOWN;
    test->verdict = test->focus == PROGRAM ? of_program : share_verdict(shares.total);
    if (test->verdict == VERDICT_UNKNOWN)
        return false;
    test->ended_ns = search->now_ns;
    focus_of(search, test->focus)->verdict = snapshot_of(search, test->focus);
    if (test->verdict == VERDICT_FALSE)
        return true;
    if (test->focus != PROGRAM)
        g_array_append_val(search->confirmed, test->focus);
    EACH_ITEM (FunctionId, callee, evidence_function(search->evidence, test->focus)->callees)
        refine_into_callee(search, test, *callee);
    return true;
}

/* The tests that this adds are reached too, which matters when closing. */
static void judge_open_tests(const Search *search)
{
    GPtrArray *tests = search->open_tests;
    guint still_open = 0;
    for (guint i = 0; i < tests->len; i++)
        if (!judge(search, g_ptr_array_index(tests, i)))
            tests->pdata[still_open++] = tests->pdata[i];
    g_ptr_array_set_size(tests, (int)still_open);
}

static Shares shares_in_window(const Search *search, FunctionId function)
{
    return shares_since(search, function,
                        (Snapshot){focus_of(search, PROGRAM)->window.all, focus_of(search, function)->window.time});
}

/* Each takes longer than the last, or a program with a slow cycle could always be caught in its other half. */
static void retest(const Search *search, const Experiment *failed, Priority priority)
{
    begin_test(search, failed->focus, failed->parent, priority)->least_samples =
        MAX(2 * failed->least_samples, FIRST_RETEST_SAMPLES);
}

static bool is_deep_starter(const Search *search, FunctionId function)
{
    Shares shares = shares_in_window(search, function);
    if (shares.total.value < THRESHOLD || shares.own.value >= THRESHOLD)
        return shares.total.value >= THRESHOLD;
    EACH_ITEM (FunctionId, callee, evidence_function(search->evidence, function)->callees)
        if (shares_in_window(search, *callee).total.value >= THRESHOLD)
            return false;
    return true;
}

/* Tests the function, and those that lead to it on its latest stack. */
static void start_deep(const Search *search, FunctionId function)
{
    const Evidence *evidence = search->evidence;
    g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(FunctionId));
    for (uint32_t node = evidence_function(evidence, function)->node; node != PROGRAM;) {
        node = evidence_node(evidence, node)->parent;
        g_array_append_val(callers, evidence_node(evidence, node)->place.function);
    }
    const Experiment *parent = focus_of(search, PROGRAM)->test;
    for (guint i = callers->len; i-- > 0;)
        parent = refine(search, parent, g_array_index(callers, FunctionId, i), PRIORITY_MEDIUM);
    refine(search, parent, function, PRIORITY_HIGH)->priority = PRIORITY_HIGH;
}

static void reconsider(const Search *search, FunctionId function)
{
    const Focus *focus = focus_of(search, function);
    const Experiment *test = focus->test;
    bool is_starter = search->strategy == STRATEGY_DEEP && is_deep_starter(search, function);
    Shares lately = shares_in_window(search, function);
    bool belies_hint = !test && focus->was_pruned && lately.total.value >= THRESHOLD;
    if (belies_hint || (is_starter && (!test || test->verdict == VERDICT_UNKNOWN)))
        start_deep(search, function);
    else if (test && test->verdict == VERDICT_FALSE &&
             (share_verdict(shares_since(search, function, focus->verdict).total) == VERDICT_TRUE ||
              (share_verdict(lately.total) == VERDICT_TRUE && focus->verdict.all.ns < search->evidence->all.ns)))
        retest(search, test, is_starter ? PRIORITY_HIGH : PRIORITY_LOW);
    /* Its calls have to be counted while it runs, which may be over before it is a finding for the whole run. */
    else if (is_confirmed(search, function) && share_verdict(lately.own) == VERDICT_TRUE)
        begin_study(search, function, lately.own.value);
}

static void close_window(Search *search)
{
    for (FunctionId function = 1; function < search->foci->len; function++)
        if (evidence_function(search->evidence, function)->time.total_ns > 0)
            reconsider(search, function);
    for (FunctionId function = 0; function < search->foci->len; function++)
        focus_of(search, function)->window = snapshot_of(search, function);
    search->window_samples = MIN(2 * search->window_samples, LONGEST_WINDOW_SAMPLES);
    search->window_end = search->evidence->samples + search->window_samples;
}

/* While a callee that looks hot is still being tested, the cost may yet turn out to lie deeper. */
static bool is_settled(const Search *search, const Finding *finding)
{
    if (finding->is_own_time || search->is_closing)
        return true;
    EACH_ITEM (FunctionId, callee, evidence_function(search->evidence, finding->function)->callees) {
        const Experiment *test = focus_of(search, *callee)->test;
        if (test && test->verdict == VERDICT_UNKNOWN &&
            shares_since(search, *callee, (Snapshot){0}).total.value >= THRESHOLD)
            return false;
    }
    return true;
}

static void review_findings(Search *search)
{
    g_autoptr(GArray) chosen = findings_choose(search->evidence, search->confirmed);
    g_array_set_size(search->findings, 0);
    EACH_ITEM (Finding, finding, chosen) {
        if (!is_settled(search, finding) || !matters(search, finding->share.value))
            continue;
        Focus *focus = focus_of(search, finding->function);
        finding->found_at_ns = focus->found_at_ns = focus->found_at_ns ?: search->now_ns;
        g_array_append_val(search->findings, *finding);
        begin_study(search, finding->function, finding->share.value);
        if (focus->study)
            focus->study->priority = focus->study->study->claim.priority = PRIORITY_HIGH;
    }
    search->next_review = search->evidence->samples + 1 + search->evidence->samples / REVIEW_GROWTH_DIVISOR;
}

static void tend_study(const Search *search, CallStudy *study)
{
    Experiment *experiment = focus_of(search, study->function)->study;
    call_study_look(study, snapshot_of(search, study->function).time, search->now_ns, search->is_closing);
    experiment->share = shares_since(search, study->function, (Snapshot){0}).total.value;
    bool has_faded = experiment->share < FADED_SHARE && search->now_ns - experiment->started_ns > LEAST_STUDY_NS &&
                     shares_in_window(search, study->function).total.value < FADED_SHARE;
    bool is_over = study->is_impossible || call_study_has_enough(study) || search->is_closing;
    study->claim.is_withdrawn = is_over || has_faded;
    if (!is_over)
        return;
    experiment->ended_ns = MIN(experiment->ended_ns, search->now_ns);
    double ns_per_call = call_study_ns_per_call(study, true);
    if (!isnan(ns_per_call))
        experiment->verdict = ns_per_call < CHEAP_CALL_NS ? VERDICT_TRUE : VERDICT_FALSE;
}

static void follow_hints(const Search *search)
{
    FunctionId known = search->foci->len;
    g_array_set_size(search->foci, search->evidence->functions->len);
    for (FunctionId function = known; search->hints && function < search->foci->len; function++) {
        focus_of(search, function)->hint = search->hints(HYPOTHESIS_CPU, function, search->hint_data);
        if (focus_of(search, function)->hint == HINT_LIKELY)
            g_array_append_val(search->likely, function);
    }
    for (guint i = search->likely->len; i-- > 0;) {
        FunctionId function = g_array_index(search->likely, FunctionId, i);
        if (evidence_function(search->evidence, function)->time.total_ns == 0)
            continue;
        start_deep(search, function);
        focus_of(search, function)->test->start = (Snapshot){0}; /* no sample suggested it, so all may prove it */
        g_array_remove_index_fast(search->likely, i);
    }
}

void search_step(Search *search, int64_t now_ns)
{
    search->now_ns = now_ns;
    follow_hints(search);
    guint confirmed = search->confirmed->len;
    follow_new_edges(search);
    if (search->evidence->samples >= search->window_end || search->is_closing)
        close_window(search);
    judge_open_tests(search);
    if (search->evidence->samples >= search->next_review || search->confirmed->len > confirmed || search->is_closing)
        review_findings(search);
    EACH_POINTER (CallStudy, study, search->studies)
        tend_study(search, study);
}

void search_finish(Search *search, int64_t now_ns)
{
    search->is_closing = true;
    search_step(search, now_ns);
}

const GPtrArray *search_studies(const Search *search)
{
    return search->studies;
}

const Experiment *search_test_of(const Search *search, FunctionId function)
{
    return focus_of(search, function)->test;
}

const CallStudy *search_study_of(const Search *search, FunctionId function)
{
    const Experiment *experiment = focus_of(search, function)->study;
    return experiment ? experiment->study : NULL;
}

const GArray *search_findings(const Search *search)
{
    return search->findings;
}

const History *search_history(const Search *search)
{
    return &search->history;
}

unsigned search_open_experiments(const Search *search)
{
    return search->open_tests->len;
}

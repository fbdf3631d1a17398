#include "search/wait_search.h"

#include "base/clock.h"
#include "base/scoped.h"

enum {
    FIRST_WAIT_HYPOTHESIS = HYPOTHESIS_CPU + 1,
    MOST_REFINEMENTS = 4, /* of one experiment in one dimension, at one step */
};

#define WORTH_TESTING (THRESHOLD / 2)

/* The latest experiment on one focus. */
typedef struct {
    Experiment *experiment;
    Selection selection;
    double part_ns; /* since it began, or since it proved false */
    Tally whole;
    int64_t found_at_ns;
} Test;

struct WaitSearch {
    const History *history;
    GPtrArray *tests;
    GArray *findings;
    const Picture *picture;
    int64_t now_ns;
    bool is_last;
};

static void begin_experiment(const WaitSearch *search, Test *test, Hypothesis hypothesis, uint32_t parent,
                             Priority priority)
{
    Selection selection = test->selection;
    test->experiment = history_add(search->history,
                                   &(Experiment){0, parent, hypothesis, selection.function, selection.object,
                                                 selection.process, selection.thread, .priority = priority,
                                                 .started_ns = search->now_ns, .ended_ns = NEVER, .share = UNMEASURED});
    test->part_ns = 0;
    test->whole = (Tally){0};
}

static Test *find_or_begin_test(const WaitSearch *search, Hypothesis hypothesis, Selection selection, uint32_t parent,
                                Priority priority)
{
    EACH_POINTER (Test, test, search->tests)
        if (test->experiment->hypothesis == hypothesis && memcmp(&test->selection, &selection, sizeof selection) == 0)
            return test;
    Test *test = g_new0(Test, 1);
    test->selection = selection;
    g_ptr_array_add(search->tests, test);
    begin_experiment(search, test, hypothesis, parent, priority);
    return test;
}

static void finding_clear(void *finding)
{
    g_array_unref(((WaitFinding *)finding)->charges);
}

WaitSearch *wait_search_new(const History *history, HintSource *hints, void *hint_data)
{
    static const Priority priorities[] = {
        [HINT_NONE] = PRIORITY_MEDIUM, [HINT_LIKELY] = PRIORITY_HIGH, [HINT_UNLIKELY] = PRIORITY_LOW};
    WaitSearch *search = g_new(WaitSearch, 1);
    *search = (WaitSearch){history, g_ptr_array_new_with_free_func(g_free),
                           .findings = g_array_new(FALSE, FALSE, sizeof(WaitFinding))};
    g_array_set_clear_func(search->findings, finding_clear);
    for (Hypothesis kind = (Hypothesis)FIRST_WAIT_HYPOTHESIS; kind < HYPOTHESIS_COUNT; kind++)
        find_or_begin_test(search, kind, (Selection){0}, ROOT_EXPERIMENT,
                           priorities[hints ? hints(kind, PROGRAM, hint_data) : HINT_NONE]);
    return search;
}

void wait_search_free(WaitSearch *search)
{
    g_ptr_array_unref(search->tests);
    g_array_unref(search->findings);
    g_free(search);
}

static void judge(const WaitSearch *search, Test *test, bool is_new)
{
    const Picture *picture = search->picture;
    Experiment *experiment = test->experiment;
    if (experiment->verdict == VERDICT_TRUE || (is_new && !search->is_last))
        return;
    Charge charge = charges_add_up(picture->charges[experiment->hypothesis], test->selection);
    test->part_ns += charge.recent_ns;
    tally_add_scaled(&test->whole, picture->recent, 1);
    Share share = search->is_last ? share_of(charge.ns, picture->whole) : share_of(test->part_ns, test->whole);
    if (experiment->verdict == VERDICT_FALSE) {
        if (share_verdict(share) != VERDICT_TRUE &&
            (search->is_last || share_verdict(share_of(charge.recent_ns, picture->recent)) != VERDICT_TRUE))
            return;
        begin_experiment(search, test, experiment->hypothesis, experiment->parent, PRIORITY_HIGH);
        judge(search, test, true);
        return;
    }
    experiment->share = share.samples > 0 ? share.value : UNMEASURED;
    experiment->verdict = share_verdict(share);
    if (experiment->verdict == VERDICT_UNKNOWN)
        return;
    experiment->ended_ns = search->now_ns;
    test->part_ns = 0;
    test->whole = (Tally){0};
}

/* A thread is in one process, so neither is asked after the other; nor is either where there is only one. */
static void refine(const WaitSearch *search, const Test *test, Dimension dimension)
{
    const Experiment *parent = test->experiment;
    bool is_machine = dimension == BY_PROCESS || dimension == BY_THREAD;
    if (selection_get(test->selection, dimension) || (is_machine && test->selection.thread))
        return;
    g_autoptr(GArray) parts = charges_split(search->picture->charges[parent->hypothesis], test->selection, dimension);
    for (guint i = 0; i < MIN(parts->len, MOST_REFINEMENTS) && (parts->len > 1 || !is_machine); i++) {
        Part part = g_array_index(parts, Part, i);
        if (part.ns < WORTH_TESTING * search->picture->whole.ns)
            break;
        Selection narrower = selection_with(test->selection, dimension, part.value);
        narrower.process = narrower.thread ? 0 : narrower.process;
        Priority priority = i == 0 && !is_machine ? parent->priority : PRIORITY_LOW;
        history_link(search->history, parent,
                     find_or_begin_test(search, parent->hypothesis, narrower, parent->id, priority)->experiment);
    }
}

static bool is_bottleneck(const WaitSearch *search, double ns)
{
    return share_verdict(share_of(ns, search->picture->whole)) == VERDICT_TRUE;
}

/* Moves the charges that it explains out of `left`. */
static void add_finding(const WaitSearch *search, const Test *root, Selection selection, GArray *left)
{
    Hypothesis kind = root->experiment->hypothesis;
    Test *test = find_or_begin_test(search, kind, selection, root->experiment->id, root->experiment->priority);
    judge(search, test, true);
    if (test->experiment->verdict == VERDICT_TRUE) {
        test->found_at_ns = test->found_at_ns ?: search->now_ns;
        WaitFinding finding = {kind,
                               selection,
                               charges_select(left, selection),
                               share_of(charges_add_up(left, selection).ns, search->picture->whole),
                               test->found_at_ns,
                               test->experiment->id};
        g_array_append_val(search->findings, finding);
    }
    charges_remove(left, selection);
}

/* A lock goes by its object, whoever waits for it. The others go by their function, or else by their object. What has
 * no place in the code, or is spread over many, is one finding. */
static void choose_findings(const WaitSearch *search, const Test *root)
{
    Hypothesis kind = root->experiment->hypothesis;
    g_autoptr(GArray) left = g_array_copy(search->picture->charges[kind]);
    bool has_place = kind != HYPOTHESIS_IMBALANCE && kind != HYPOTHESIS_THROTTLED && kind != HYPOTHESIS_RUNQUEUE;
    const Dimension order[] = {kind == HYPOTHESIS_LOCK ? BY_OBJECT : BY_FUNCTION,
                               kind == HYPOTHESIS_LOCK ? BY_FUNCTION : BY_OBJECT};
    for (size_t i = 0; has_place && i < G_N_ELEMENTS(order); i++) {
        g_autoptr(GArray) parts = charges_split(left, (Selection){0}, order[i]);
        EACH_ITEM (Part, part, parts)
            if (is_bottleneck(search, part->ns))
                add_finding(search, root, selection_with((Selection){0}, order[i], part->value), left);
    }
    if (is_bottleneck(search, charges_add_up(left, (Selection){0}).ns))
        add_finding(search, root, (Selection){0}, left);
}

void wait_search_step(WaitSearch *search, const Picture *picture, int64_t now_ns, bool is_last)
{
    search->picture = picture;
    search->now_ns = now_ns;
    search->is_last = is_last;
    for (guint i = 0, known = search->tests->len; i < search->tests->len; i++) {
        Test *test = g_ptr_array_index(search->tests, i);
        judge(search, test, i >= known);
        for (Dimension dimension = 0; test->experiment->verdict == VERDICT_TRUE && dimension < DIMENSION_COUNT;
             dimension++)
            refine(search, test, dimension);
    }
    g_array_set_size(search->findings, 0);
    for (guint i = 0; i < HYPOTHESIS_COUNT - FIRST_WAIT_HYPOTHESIS; i++) {
        const Test *root = g_ptr_array_index(search->tests, i);
        if (root->experiment->verdict == VERDICT_TRUE)
            choose_findings(search, root);
    }
}

const GArray *wait_search_findings(const WaitSearch *search)
{
    return search->findings;
}

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "report/words.h"
#include "sample/roles.h"
#include "search/explanation.h"
#include "search/prose.h"

enum {
    OBJECT_WIDTH = 100
};

typedef struct {
    Prose prose;
    const Draft *draft;
    const WaitFinding *finding;
    double ns;
    GArray *own_charges; /* those in the function that the finding names */
    GHashTable *waiters; /* the functions that have any of the finding's time */
} Explanation;

static GArray *portions_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Portion));
}

static Portion greatest_of(GArray *portions)
{
    portions_merge(portions);
    return portions->len ? g_array_index(portions, Portion, 0) : (Portion){0};
}

/* The places this many frames above the program's own function. */
static GArray *places_at(const GArray *charges, size_t frame)
{
    GArray *portions = portions_new();
    EACH_ITEM (Charge, charge, charges)
        if (charge->toll->key.path[frame].function)
            g_array_append_vals(portions, &(Portion){charge->toll->key.path[frame], charge->ns}, 1);
    portions_merge(portions);
    return portions;
}

static const Toll *heaviest_toll(const GArray *charges)
{
    Charge heaviest = g_array_index(charges, Charge, 0);
    EACH_ITEM (Charge, charge, charges)
        heaviest = charge->ns >= heaviest.ns ? *charge : heaviest;
    return heaviest.toll;
}

/* The program's own, even where a runtime's threads, which have none, wait more. */
static FunctionId choose_function(const Draft *draft, const GArray *charges)
{
    g_autoptr(GArray) functions = charges_split(charges, (Selection){0}, BY_FUNCTION);
    EACH_ITEM (Part, function, functions)
        if (!draft_function_row(draft, function->value)->is_system)
            return function->value;
    return parts_greatest(functions).value;
}

static void add_line(const Prose *prose, const SourceFrame *source)
{
    prose_add(prose, " (");
    prose_add_source(prose, source);
    prose_add(prose, ")");
}

static void add_place(const Explanation *explanation, Place place)
{
    const Prose *prose = &explanation->prose;
    OwnLines lines = prose_own_lines(prose, place);
    prose_add_name(prose, place.function);
    if (lines.outer.file)
        add_line(prose, &lines.outer);
    if (!lines.inner.function || is_same_line(&lines.inner, &lines.outer))
        return;
    g_autofree char *name = name_fit(lines.inner.function, NAME_WIDTH);
    prose_add(prose, ", in inlined %s", name);
    add_line(prose, &lines.inner);
    if (lines.between.file) {
        prose_add(prose, " at ");
        prose_add_source(prose, &lines.between);
    }
}

static void add_callers(const Explanation *explanation, const Place *path, const char *lead)
{
    const Prose *prose = &explanation->prose;
    unsigned listed = 0;
    for (size_t i = 1; i < TOLL_PATH_FRAMES && path[i].function && listed < LISTED; i++) {
        const Catalog *catalog = prose->inquiry->catalog;
        if (!catalog_has_name(catalog, path[i].function) || path[i].function == path[i - 1].function ||
            roles_of(catalog_name(catalog, path[i].function), "") & ROLE_STANDARD_LIBRARY)
            continue;
        prose_add(prose, "%s", listed++ ? " < " : lead);
        prose_add_name(prose, path[i].function);
    }
}

static void add_object(const Explanation *explanation, ObjectId object)
{
    g_autofree char *whole = text_printable(draft_object_row(explanation->draft, object)->name);
    glong excess = g_utf8_strlen(whole, -1) - OBJECT_WIDTH;
    prose_add(&explanation->prose, "%s%s", excess > 0 ? "…" : "", g_utf8_offset_to_pointer(whole, MAX(excess, 0)));
}

/* Sets the finding's object to the greatest. */
static void add_objects(Explanation *explanation, const char *lead)
{
    Prose *prose = &explanation->prose;
    g_autoptr(GArray) objects = charges_split(explanation->finding->charges, (Selection){0}, BY_OBJECT);
    guint listed = 0;
    for (; listed < MIN(objects->len, LISTED); listed++) {
        Part object = g_array_index(objects, Part, listed);
        if (listed > 0 && object.ns < WORTH_NAMING * explanation->ns)
            break;
        prose_add(prose, "%s", listed ? ", " : lead);
        add_object(explanation, object.value);
        if (object.ns < NEARLY_ALL * explanation->ns)
            prose_add(prose, " (%s)", prose_share(prose, object.ns).text);
    }
    if (objects->len > listed)
        prose_add(prose, " and %s more", text_count(objects->len - listed).text);
    if (objects->len > 0)
        prose->row.object = draft_object_row(explanation->draft, parts_greatest(objects).value)->name;
}

/* The library function that it calls most, or what is given. */
static void add_wrapper(const Explanation *explanation, const char *otherwise)
{
    g_autoptr(GArray) wrappers = portions_new();
    EACH_ITEM (Charge, charge, explanation->own_charges)
        g_array_append_vals(wrappers, &(Portion){{.function = charge->toll->key.wrapper}, charge->ns}, 1);
    FunctionId wrapper = greatest_of(wrappers).place.function;
    if (wrapper && catalog_has_name(explanation->prose.inquiry->catalog, wrapper))
        prose_add_name(&explanation->prose, wrapper);
    else
        prose_add(&explanation->prose, "%s", otherwise);
}

/* A line for each function that has a good part of it. */
static void explain_sites(Explanation *explanation, const char *lead)
{
    Prose *prose = &explanation->prose;
    const GArray *charges = explanation->finding->charges;
    g_autoptr(GArray) functions = charges_split(charges, (Selection){0}, BY_FUNCTION);
    guint listed = 0;
    EACH_ITEM (Part, function, functions) {
        bool is_named = function->value == prose->row.function;
        if (!is_named && (listed >= LISTED - 1 || function->ns < WORTH_NAMING * explanation->ns ||
                          draft_function_row(explanation->draft, function->value)->is_system))
            continue;
        g_autoptr(GArray) own = charges_select(charges, (Selection){.function = function->value});
        g_autoptr(GArray) sites = places_at(own, 0);
        Place site = greatest_of(sites).place;
        prose_add(prose, "\n%s", lead);
        add_place(explanation, site);
        if (functions->len > 1)
            prose_add(prose, ", %s", prose_share(prose, function->ns).text);
        add_callers(explanation, heaviest_toll(own)->key.path, ", under ");
        listed++;
        SourceFrame source = is_named ? prose_own_lines(prose, site).outer : (SourceFrame){0};
        prose->row.file = source.file ?: prose->row.file;
        prose->row.line = source.line ?: prose->row.line;
    }
    if (functions->len > listed) {
        prose_add(prose, "; less in ");
        append_counted(prose->text, functions->len - listed, "other function", "other functions");
    }
}

/* The nearest one up the stack. */
static void explain_loop(Explanation *explanation)
{
    for (size_t frame = 0; frame < (explanation->prose.inquiry->is_confined ? 1 : LISTED); frame++) {
        g_autoptr(GArray) places = places_at(explanation->own_charges, frame);
        if (prose_explain_loop(&explanation->prose, places, explanation->finding->experiment))
            return;
    }
}

static double blocked_share(const Explanation *explanation)
{
    double blocked_ns = 0;
    EACH_ITEM (Charge, charge, explanation->finding->charges)
        blocked_ns += charge->toll->key.state == THREAD_BLOCKED ? charge->ns : 0;
    return blocked_ns / explanation->ns;
}

/* The sum of one of the rates, over the threads that have a good part of the finding. */
static double rate_of_threads(const Explanation *explanation, size_t field_offset)
{
    g_autoptr(GArray) threads = charges_split(explanation->finding->charges, (Selection){0}, BY_THREAD);
    double rate = 0;
    EACH_ITEM (Part, part, threads) {
        const ThreadRow *thread = draft_find_thread(explanation->draft, (int32_t)part->value);
        double life_ns =
            (double)(thread->ns[THREAD_RUNNING] + thread->ns[THREAD_RUNNABLE] + thread->ns[THREAD_BLOCKED]);
        double own_rate = *(const double *)(const void *)((const char *)thread + field_offset);
        double wall_ns = fmax(value_number(draft_get(explanation->draft, "wall_ns")), life_ns);
        rate += isnan(own_rate) ? 0 : own_rate * life_ns / wall_ns;
    }
    return rate;
}

/* A holder is found wherever it has got to, which may be far below the function that took the lock. One that is known
 * to take it is named if it is on that stack. */
static void path_of_holder(const Explanation *explanation, const HolderRow *holder, Place path[TOLL_PATH_FRAMES])
{
    SampleRow sample = {.context = holder->context, .offset = holder->offset, .owner = holder->owner};
    toll_path_of(explanation->draft, &sample, path, &(FunctionId){0});
    for (size_t i = 0; i < TOLL_PATH_FRAMES && path[i].function; i++) {
        if (!g_hash_table_contains(explanation->waiters, GUINT_TO_POINTER(path[i].function)))
            continue;
        memmove(path, path + i, (TOLL_PATH_FRAMES - i) * sizeof *path);
        memset(path + TOLL_PATH_FRAMES - i, 0, i * sizeof *path);
        return;
    }
}

/* Where in that function the lock's holder was seen most often. */
static Place commonest_place_of_holder(const Explanation *explanation, ObjectId lock, FunctionId function)
{
    g_autoptr(GArray) places = portions_new();
    EACH_ITEM (HolderRow, holder, explanation->draft->holders) {
        Place path[TOLL_PATH_FRAMES];
        path_of_holder(explanation, holder, path);
        if (holder->lock == lock && path[0].function == function)
            g_array_append_vals(places, &(Portion){path[0], 1}, 1);
    }
    return greatest_of(places).place;
}

static void explain_holder(Explanation *explanation)
{
    Prose *prose = &explanation->prose;
    g_autoptr(GArray) objects = charges_split(explanation->finding->charges, (Selection){0}, BY_OBJECT);
    g_autoptr(GArray) functions = portions_new();
    Place path[TOLL_PATH_FRAMES];
    EACH_ITEM (HolderRow, holder, explanation->draft->holders) {
        if (holder->lock != parts_greatest(objects).value)
            continue;
        path_of_holder(explanation, holder, path);
        g_array_append_vals(functions, &(Portion){{.function = path[0].function}, 1}, 1);
    }
    guint looks = functions->len;
    Portion top = greatest_of(functions);
    EACH_ITEM (HolderRow, holder, explanation->draft->holders) {
        path_of_holder(explanation, holder, path);
        if (holder->lock != parts_greatest(objects).value || path[0].function != top.place.function)
            continue;
        prose->row.holder = catalog_name(prose->inquiry->catalog, top.place.function);
        prose_add(prose, "\n%sholding: ", holder->is_inferred ? "probably " : "");
        add_place(explanation, commonest_place_of_holder(explanation, holder->lock, top.place.function));
        prose_add(prose, ", at %s of %s looks", text_count((uint64_t)top.ns).text, text_count(looks).text);
        add_callers(explanation, path, ", under ");
        return;
    }
    prose_add(prose, "\nholding: not seen; the lock names no owner, or is held too briefly");
}

static void explain_lock(Explanation *explanation)
{
    prose_add(&explanation->prose, blocked_share(explanation) < 0.5 ? "spinning in " : "waiting in ");
    add_wrapper(explanation, "the lock's own code");
    ObjectId lock = explanation->finding->selection.object;
    if (lock)
        explanation->prose.row.object = draft_object_row(explanation->draft, lock)->name;
    else
        add_objects(explanation, " for ");
    explain_sites(explanation, "waiting: ");
    explain_holder(explanation);
}

/* The geometric mean, which a few large ones don't swamp. */
static void add_size(const Explanation *explanation, bool is_only_buffer)
{
    double sized_ns = 0;
    double log_bytes_ns = 0;
    double ns = 0;
    EACH_ITEM (Charge, charge, explanation->finding->charges) {
        sized_ns += charge->toll->sized_ns;
        log_bytes_ns += charge->toll->log_bytes_ns;
        ns += charge->toll->all.ns;
    }
    if (sized_ns < ns / 2)
        return;
    uint64_t bytes = (uint64_t)llround(exp(log_bytes_ns / sized_ns));
    prose_add(&explanation->prose, is_only_buffer ? " of up to " : " of about ");
    append_counted(explanation->prose.text, bytes, "byte", "bytes");
}

/* A write's size is what it moves, where a read's is only its room. */
static bool is_named_as_writing(const Explanation *explanation)
{
    FunctionId wrapper = heaviest_toll(explanation->finding->charges)->key.wrapper;
    const char *name = wrapper ? catalog_name(explanation->prose.inquiry->catalog, wrapper) : "";
    return strstr(name, "write") || strstr(name, "send");
}

static void explain_io(Explanation *explanation)
{
    Prose *prose = &explanation->prose;
    add_wrapper(explanation, "a system call");
    double blocked = blocked_share(explanation);
    ObjectId object = heaviest_toll(explanation->finding->charges)->key.object;
    bool is_stream = object && draft_object_row(explanation->draft, object)->kind != OBJECT_FILE;
    add_size(explanation, blocked > NEARLY_ALL && is_stream && !is_named_as_writing(explanation));
    add_objects(explanation, " on ");
    prose_add(prose, "\n%s",
              blocked > NEARLY_ALL       ? "blocked"
              : blocked < 1 - NEARLY_ALL ? "on the CPU, in the kernel"
                                         : "partly blocked, partly on the CPU");
    double transfers_per_s = rate_of_threads(explanation, offsetof(ThreadRow, transfers_per_s));
    if (transfers_per_s >= 1) {
        double bytes = rate_of_threads(explanation, offsetof(ThreadRow, bytes_per_s)) / transfers_per_s;
        prose_add(prose, "; its threads read or write %s in all, on average ", text_rate(transfers_per_s).text);
        append_counted(prose->text, (uint64_t)llround(bytes), "byte", "bytes");
    }
    explain_sites(explanation, "at ");
}

/* The other stages of a pipeline wait for the one that never does. */
static void add_busy_thread(const Explanation *explanation)
{
    const Prose *prose = &explanation->prose;
    const GArray *work = prose->inquiry->picture.charges[HYPOTHESIS_CPU];
    g_autoptr(GArray) threads = charges_split(work, (Selection){0}, BY_THREAD);
    const ThreadRow *busiest = draft_find_thread(explanation->draft, (int32_t)parts_greatest(threads).value);
    if (!busiest || (double)(busiest->ns[THREAD_RUNNING] + busiest->ns[THREAD_RUNNABLE]) <
                        NEARLY_ALL * value_number(draft_get(explanation->draft, "wall_ns")))
        return;
    g_autoptr(GArray) functions = charges_split(work, (Selection){.thread = busiest->thread}, BY_FUNCTION);
    g_autofree char *name = prose_thread_name(busiest);
    prose_add(prose, "\nperhaps for %s, which is always busy, most of all in ", name);
    prose_add_name(prose, parts_greatest(functions).value);
}

static void explain_wait(Explanation *explanation)
{
    static const char *const phrases[CAUSE_COUNT] = {
        [CAUSE_TEAM] = "at a barrier, or for a message, in ",
        [CAUSE_SLEEP] = "asleep in ",
        [CAUSE_EVENTS] = "waiting for events in ",
        [CAUSE_CHILD] = "waiting for a thread or process to end, in ",
    };
    Cause cause = heaviest_toll(explanation->finding->charges)->key.cause;
    bool spins = cause == CAUSE_TEAM && blocked_share(explanation) < 0.5;
    prose_add(&explanation->prose, "%s%s", spins ? "spinning " : "", phrases[cause] ?: "blocked in ");
    add_wrapper(explanation, cause == CAUSE_TEAM ? "the runtime" : "a system call");
    add_objects(explanation, " on ");
    if (cause == CAUSE_CONDITION || cause == CAUSE_TIMED_CONDITION)
        add_busy_thread(explanation);
    explain_sites(explanation, "at ");
}

static void explain_faults(Explanation *explanation)
{
    Prose *prose = &explanation->prose;
    prose_add(prose, blocked_share(explanation) < 0.5 ? "touching fresh pages" : "waiting for pages to be read");
    add_objects(explanation, " of ");
    double faults_per_s = rate_of_threads(explanation, offsetof(ThreadRow, faults_per_s));
    if (faults_per_s >= 1)
        prose_add(prose, "; its threads fault %s", text_rate(faults_per_s).text);
    explain_sites(explanation, "at ");
}

static void explain_queueing(Explanation *explanation)
{
    Prose *prose = &explanation->prose;
    const Draft *draft = explanation->draft;
    double running_ns = 0;
    double ready_ns = 0;
    EACH_POINTER (ThreadRow, thread, draft->threads) {
        running_ns += (double)thread->ns[THREAD_RUNNING];
        ready_ns += (double)(thread->ns[THREAD_RUNNING] + thread->ns[THREAD_RUNNABLE]);
    }
    double wall_ns = value_number(draft_get(draft, "wall_ns"));
    if (explanation->finding->kind == HYPOTHESIS_THROTTLED) {
        prose->row.object = value_string(draft_get(draft, "cgroup"));
        prose_add(prose, "the cgroup allows %.2g CPUs; raise its limit, or use less\n",
                  value_number(draft_get(draft, "cgroup_cpus")));
    }
    prose_add(prose, "on average %.1f of the program's threads were ready to run, and %.1f had a CPU",
              ready_ns / wall_ns, running_ns / wall_ns);
    if (explanation->finding->kind == HYPOTHESIS_RUNQUEUE)
        prose_add(prose, "\nit has more busy threads than CPUs that it may use, or other programs take those");
    prose_add(prose, "\nmost often held up in ");
    prose_add_name(prose, prose->row.function);
}

/* Where it spends more than the others do on average. */
static Portion find_excess(const Explanation *explanation, const ThreadRow *slow, guint others)
{
    g_autoptr(GArray) excesses = portions_new();
    for (Hypothesis kind = HYPOTHESIS_CPU; kind < HYPOTHESIS_COUNT; kind++) {
        EACH_ITEM (Charge, charge, explanation->prose.inquiry->picture.charges[kind]) {
            const TollKey *key = &charge->toll->key;
            Portion portion = {{.function = key->path[0].function},
                               key->thread == slow ? charge->ns : -charge->ns / others};
            if (key->cause != CAUSE_TEAM && key->thread->program == slow->program)
                g_array_append_val(excesses, portion);
        }
    }
    return greatest_of(excesses);
}

static void explain_imbalance(Explanation *explanation)
{
    Prose *prose = &explanation->prose;
    const ThreadRow *slow = prose->inquiry->picture.slow_worker;
    g_autoptr(GArray) others = charges_split(explanation->finding->charges, (Selection){0}, BY_THREAD);
    Portion excess = find_excess(explanation, slow, others->len);
    g_autofree char *name = prose_thread_name(slow);
    prose_add(prose, "it keeps ");
    append_counted(prose->text, others->len, "other", "others");
    prose_add(prose, " waiting\nit spends %s more than %s in ", text_duration(excess.ns).text,
              others->len == 1 ? "the other" : "each of them");
    prose_add_name(prose, excess.place.function);
    if (!draft_function_row(explanation->draft, prose->row.function)->is_system)
        explain_sites(explanation, "waiting: ");
    prose->row.object = draft_intern(prose->inquiry->draft, name);
    prose->row.function = excess.place.function;
    prose->row.file = NULL;
    prose->row.line = 0;
    prose->row.process = slow->process;
    prose->row.thread = slow->thread;
}

void explain_wait_finding(const Inquiry *inquiry, const WaitFinding *finding, const Picture *compared)
{
    static void (*const explainers[HYPOTHESIS_COUNT])(Explanation *) = {
        [HYPOTHESIS_LOCK] = explain_lock,           [HYPOTHESIS_IO] = explain_io,
        [HYPOTHESIS_SMALL_IO] = explain_io,         [HYPOTHESIS_WAIT] = explain_wait,
        [HYPOTHESIS_IMBALANCE] = explain_imbalance, [HYPOTHESIS_THROTTLED] = explain_queueing,
        [HYPOTHESIS_RUNQUEUE] = explain_queueing,   [HYPOTHESIS_FAULTS] = explain_faults,
    };
    FunctionId function = choose_function(inquiry->draft, finding->charges);
    g_autoptr(GArray) own_charges = charges_select(finding->charges, (Selection){.function = function});
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    EACH_ITEM (Charge, charge, finding->charges)
        if (charge->ns != 0)
            g_hash_table_add(waiters, GUINT_TO_POINTER(charge->toll->key.path[0].function));
    Explanation explanation = {prose_begin(inquiry, finding->kind, finding->share, finding->found_at_ns),
                               inquiry->draft,
                               finding,
                               finding->share.value * inquiry->picture.whole.ns,
                               own_charges,
                               waiters};
    explanation.prose.row.function = function;
    explainers[finding->kind](&explanation);
    if (finding->selection.function || finding->selection.object)
        explain_loop(&explanation);
    if (finding->kind != HYPOTHESIS_IMBALANCE)
        prose_explain_machine(&explanation.prose, finding->charges);
    prose_compare(&explanation.prose, explanation.ns,
                  charges_add_up(compared->charges[finding->kind], finding->selection).ns);
    prose_end(&explanation.prose);
}

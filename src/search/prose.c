#include "search/prose.h"

#include "base/scoped.h"
#include "binary/loops.h"
#include "profile/draft_rows.h"
#include "report/words.h"

#define MOST 0.6

Prose prose_begin(const Inquiry *inquiry, Hypothesis kind, Share share, int64_t found_at_ns)
{
    FindingRow row = {
        .kind = hypothesis_names[kind],
        .share = share.value,
        .share_error = share_error(share),
        .calls_per_s = UNMEASURED,
        .ns_per_call = UNMEASURED,
        .found_at_ns = found_at_ns,
    };
    return (Prose){inquiry, g_string_new(NULL), inquiry->picture.whole.ns, row};
}

void prose_end(Prose *prose)
{
    prose->row.explanation = prose->text->str;
    draft_add_finding(prose->inquiry->draft, &prose->row);
    g_string_free(prose->text, TRUE);
}

void prose_add(const Prose *prose, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(prose->text, format, arguments);
    va_end(arguments);
}

void prose_add_name(const Prose *prose, FunctionId function)
{
    g_autofree char *name = name_fit(catalog_name(prose->inquiry->catalog, function), NAME_WIDTH);
    g_string_append(prose->text, name);
}

static char *source_text(const SourceFrame *frame)
{
    g_autofree char *name = g_path_get_basename(frame->file);
    return g_strdup_printf("%s:%d", name, frame->line);
}

void prose_add_source(const Prose *prose, const SourceFrame *frame)
{
    g_autofree char *text = source_text(frame);
    append_printable(prose->text, text);
}

ShortText prose_share(const Prose *prose, double ns)
{
    return text_percent(ns / prose->whole_ns);
}

char *prose_thread_name(const ThreadRow *thread)
{
    g_autofree char *name = text_printable(thread->name ?: "");
    if (thread->rank != NO_RANK && thread->thread == thread->process)
        return g_strdup_printf("rank %d (pid %d)", thread->rank, thread->process);
    if (thread->rank != NO_RANK)
        return g_strdup_printf("thread %d of rank %d", thread->thread, thread->rank);
    return g_strdup_printf(*name ? "thread %d (%s)" : "thread %d", thread->thread, name);
}

static bool is_library_source(const char *file)
{
    return file && (strstr(file, "/include/c++/") || g_str_has_prefix(file, "/usr/include/") ||
                    g_str_has_suffix(file, "intrin.h") || g_str_has_prefix(file, "/rustc/") ||
                    g_str_has_prefix(file, "/usr/src/rustc"));
}

static bool is_own_line(const SourceFrame *frame)
{
    return frame->file && frame->line > 0 && !is_library_source(frame->file);
}

OwnLines prose_own_lines(const Prose *prose, Place place)
{
    SourceFrame frames[MAX_INLINED_FRAMES];
    size_t count = catalog_source_frames(prose->inquiry->catalog, place, frames, G_N_ELEMENTS(frames));
    size_t own = 0;
    for (size_t i = 0; i < count; i++)
        if (is_own_line(&frames[i]))
            frames[own++] = frames[i];
    if (own > 0)
        return (OwnLines){frames[0], own > 2 ? frames[1] : (SourceFrame){0}, frames[own - 1]};
    bool has_line = count > 0 && frames[count - 1].file && frames[count - 1].line > 0;
    return has_line ? (OwnLines){.inner = frames[count - 1], .outer = frames[count - 1]} : (OwnLines){0};
}

/* Of the `depth` frames of `jump`, how many are left once those of the calls that `other` shares are set aside. */
static size_t frames_apart(const Prose *prose, const SourceFrame *jump, size_t depth, Place other)
{
    SourceFrame frames[MAX_INLINED_FRAMES];
    size_t at = catalog_source_frames(prose->inquiry->catalog, other, frames, G_N_ELEMENTS(frames));
    for (; depth > 1 && at > 1 && jump[depth - 1].line == frames[at - 1].line; at--)
        depth--;
    return depth;
}

static Place place_in(const Function *function, FunctionId id, uint64_t addr)
{
    return (Place){id, (int32_t)(addr - function_entry(function))};
}

/* The jump may belong to a call that was inlined. The loop is in the innermost function that the jump shares with the
 * hot instruction and the ends of the loop's blocks, or at the program's own call of that. */
static SourceFrame line_of_jump(const Prose *prose, const Function *function, Place hot, const Loop *loop,
                                uint64_t addr)
{
    SourceFrame jump[MAX_INLINED_FRAMES];
    size_t depth = catalog_source_frames(prose->inquiry->catalog, place_in(function, hot.function, addr), jump,
                                         G_N_ELEMENTS(jump));
    size_t at = frames_apart(prose, jump, depth, hot);
    for (size_t i = 0; i < loop->end_count && at < depth; i++) {
        size_t apart = frames_apart(prose, jump, depth, place_in(function, hot.function, loop->end_addrs[i]));
        at = MAX(at, apart);
    }
    while (at > 0 && at < depth && is_library_source(jump[at - 1].file))
        at++;
    return at > 0 ? jump[at - 1] : (SourceFrame){0};
}

/* Where a loop is tested at the top, the jump back has the line of its last statement. */
static char *loop_name(const Prose *prose, const Function *function, Place hot, const Loop *loop)
{
    SourceFrame closing = line_of_jump(prose, function, hot, loop, loop->closing_addr);
    SourceFrame test = line_of_jump(prose, function, hot, loop, loop->test_addr);
    if (test.line > 0 && test.line < closing.line && g_strcmp0(test.file, closing.file) == 0)
        return source_text(&test);
    if (closing.line > 0)
        return source_text(&closing);
    return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", module_name(function->module), loop->closing_addr);
}

static void add_loop_to_history(const Prose *prose, uint32_t parent_id, FunctionId function, double ns)
{
    const History *history = search_history(prose->inquiry->search);
    Experiment experiment = *(const Experiment *)g_ptr_array_index(history->experiments, parent_id - 1);
    experiment.parent = parent_id;
    experiment.focus = function;
    experiment.loop = prose->row.loop;
    experiment.share = ns / prose->whole_ns;
    experiment.verdict = experiment.share >= THRESHOLD ? VERDICT_TRUE : VERDICT_FALSE;
    experiment.ended_ns = NEVER;
    history_add(history, &experiment);
}

bool prose_explain_loop(Prose *prose, const GArray *portions, uint32_t experiment)
{
    FunctionId id = portions->len ? g_array_index(portions, Portion, 0).place.function : PROGRAM;
    const Function *function = id ? catalog_function(prose->inquiry->catalog, id) : NULL;
    if (!function)
        return false;
    g_autoptr(GArray) addrs = g_array_new(FALSE, FALSE, sizeof(WeightedAddr));
    EACH_ITEM (Portion, portion, portions)
        if (portion->place.function == id)
            g_array_append_vals(addrs, &(WeightedAddr){function_entry(function) + portion->place.offset, portion->ns},
                                1);
    Loop loop;
    if (!loop_find_heavy(function, addrs, MOST * prose->row.share * prose->whole_ns, &loop))
        return false;
    g_autofree char *name = loop_name(prose, function, g_array_index(portions, Portion, 0).place, &loop);
    prose->row.loop = draft_intern(prose->inquiry->draft, name);
    add_loop_to_history(prose, experiment, id, loop.weight);
    if (!strstr(prose->text->str, name)) {
        prose_add(prose, "\nin the loop at ");
        append_printable(prose->text, name);
        prose_add(prose, " (%s)", prose_share(prose, loop.weight).text);
    }
    return true;
}

static bool has_several_at_work(const Draft *draft)
{
    unsigned count = 0;
    EACH_POINTER (ThreadRow, thread, draft->threads)
        count += !thread->is_idle;
    return count > 1;
}

void prose_explain_machine(Prose *prose, const GArray *charges)
{
    const Draft *draft = prose->inquiry->draft;
    g_autoptr(GArray) threads = charges_split(charges, (Selection){0}, BY_THREAD);
    g_autoptr(GArray) processes = charges_split(charges, (Selection){0}, BY_PROCESS);
    double ns = charges_add_up(charges, (Selection){0}).ns;
    if (threads->len == 0)
        return;
    const ThreadRow *top = draft_find_thread(draft, (int32_t)parts_greatest(threads).value);
    prose->row.thread = parts_greatest(threads).ns >= MOST * ns ? top->thread : 0;
    prose->row.process = parts_greatest(processes).ns >= MOST * ns ? (int32_t)parts_greatest(processes).value : 0;
    if (!has_several_at_work(draft))
        return;
    g_autofree char *name = prose_thread_name(top);
    if (prose->row.thread)
        prose_add(prose, "\n%sin %s", parts_greatest(threads).ns < NEARLY_ALL * ns ? "mostly " : "", name);
    else if (processes->len == threads->len)
        prose_add(prose, "\nin %s processes", text_count(processes->len).text);
    else
        prose_add(prose, "\nin %s threads", text_count(threads->len).text);
    if (!prose->row.thread && processes->len > 1 && processes->len < threads->len)
        prose_add(prose, " of %s processes", text_count(processes->len).text);
}

void prose_compare(const Prose *prose, double ns, double compared_ns)
{
    const Draft *draft = prose->inquiry->draft;
    double slow_calls = value_number(draft_get(draft, "calls_slow"));
    double slow_ns = value_number(draft_get(draft, "calls_slow_ns"));
    double other_calls = value_number(draft_get(draft, "calls_other"));
    if (!(slow_calls > 0 && other_calls > 0))
        return;
    prose_add(prose, "\nabout %s of a slow call, against ",
              text_duration(ns / prose->whole_ns * slow_ns / slow_calls).text);
    if (compared_ns > 0)
        prose_add(prose, "%s of the others", text_duration(compared_ns / other_calls).text);
    else
        prose_add(prose, "none seen in the others");
}

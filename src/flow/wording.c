#include "flow/wording.h"

#include "base/scoped.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_LISTED = 6,
    UNEVEN_PERCENT = 150,       /* of the longest iteration to the mean */
    LEAST_UNEVEN_WORK = 100,    /* below that, a branch makes an iteration look long */
    DYNAMIC_CHUNK_WORK = 20000, /* makes the cost of handing one out vanish */
};

static void append_spot(GString *text, const SourceLoop *loop, SourceSpot spot, const Names *names)
{
    g_autofree char *file = spot.file ? g_path_get_basename(spot.file) : NULL;
    if (spot.line && g_strcmp0(spot.file, loop->row.spot.file) == 0)
        g_string_append_printf(text, "at line %d", spot.line);
    else if (spot.line && file)
        g_string_append_printf(text, "at %s:%d", file, spot.line);
    else
        g_string_append_printf(text, "in %s", spot.function ? names_function(names, spot.function) : "the system");
}

static const char *article_of(const char *name)
{
    return g_str_has_prefix(name, NAMELESS_BLOCK) ? "the " : "";
}

static void append_obstacle(GString *text, const SourceLoop *loop, const Names *names)
{
    static const char *const verbs[][2] = {{"written", "read"}, {"read", "overwritten"}, {"written", "overwritten"}};
    const GArray *rows = loop->judgement.dependences;
    const DependenceRow *first = &g_array_index(rows, DependenceRow, 0);
    bool is_kernel = first->medium == THROUGH_KERNEL;
    g_string_append_printf(text, "in this run %s%s%s was %s ", article_of(first->variable), first->variable,
                           strstr(first->variable, ", a " NAMELESS_BLOCK) ? "," : "",
                           is_kernel ? "used" : verbs[first->kind][0]);
    append_spot(text, loop, first->from, names);
    g_string_append_printf(text, " and %s ", is_kernel ? "again" : verbs[first->kind][1]);
    append_spot(text, loop, first->to, names);
    g_string_append_printf(text, ", %s%s iteration%s later", first->is_exact || first->distance == 1 ? "" : "about ",
                           text_count(first->distance).text, first->distance == 1 ? "" : "s");
    if (is_kernel)
        g_string_append(text, ", so the calls have an order");
}

/* What the loop's own body declares is private already. */
static bool is_declared_inside(const SourceLoop *loop, const LoopVariable *variable)
{
    const Variable *declared = &variable->name.variable;
    bool is_local = declared->scope.end > 0 && variable->name.is_in_source;
    bool is_same_file = !declared->file || g_strcmp0(declared->file, loop->row.spot.file) == 0;
    if (!is_local)
        return false;
    return declared->is_in_inlined && !loop->row.inlined ? true
                                                         : !is_same_file || declared->line >= loop->row.spot.line;
}

static void append_list(GString *text, const SourceLoop *loop, Role role, const char *heading)
{
    unsigned count = 0;
    EACH_ITEM (LoopVariable, variable, loop->judgement.variables) {
        if (variable->role != role ||
            (role != ROLE_REDUCTION && role != ROLE_INDUCTION && is_declared_inside(loop, variable)) ||
            ++count > MOST_LISTED)
            continue;
        const char *name = variable->name.text;
        if (role == ROLE_PRIVATE) /* after "its own" */
            name += g_str_has_prefix(name, "the ") ? strlen("the ") : 0;
        g_string_append_printf(text, "%s%s%s", count == 1 ? heading : ", ",
                               role == ROLE_PRIVATE ? "" : article_of(name), name);
        if (variable->operation)
            g_string_append_printf(text, " (%s)", variable->operation);
    }
    if (count > MOST_LISTED)
        g_string_append_printf(text, " and %u more", count - MOST_LISTED);
}

static bool changes_rounding(const SourceLoop *loop)
{
    EACH_ITEM (LoopVariable, variable, loop->judgement.variables)
        if (variable->role == ROLE_REDUCTION && variable->is_float && strchr("+*", *variable->operation))
            return true;
    return false;
}

static bool keeps_place_of_extreme(const SourceLoop *loop)
{
    EACH_ITEM (LoopVariable, variable, loop->judgement.variables)
        if (variable->role == ROLE_REDUCTION && g_str_has_prefix(variable->operation, "arg"))
            return true;
    return false;
}

static void append_conditions(GString *text, const SourceLoop *loop, const Names *names)
{
    const Judgement *judgement = &loop->judgement;
    if (changes_rounding(loop))
        g_string_append(text, "; another order changes floating-point rounding");
    if (keeps_place_of_extreme(loop))
        g_string_append(
            text,
            "; OpenMP has no argmin or argmax, so that needs a user-defined reduction of the value with its place");
    append_list(text, loop, ROLE_PRIVATE, "; each thread needs its own ");
    append_list(text, loop, ROLE_LAST_PRIVATE, "; what follows the loop uses the last value of ");
    if (judgement->unused_exit.function) {
        g_string_append(text, "; it could leave early ");
        append_spot(text, loop, names_spot(names, judgement->unused_exit), names);
        g_string_append(text, ", and never did");
    }
    if (judgement->has_unused_code)
        g_string_append(text, "; some of its code never ran");
}

static void append_finding(GString *text, const SourceLoop *loop, const Names *names)
{
    const Judgement *judgement = &loop->judgement;
    bool is_blocked =
        judgement->dependences->len > 0 && g_array_index(judgement->dependences, DependenceRow, 0).is_blocking;
    if (loop->row.verdict == VERDICT_SERIAL && is_blocked)
        append_obstacle(text, loop, names);
    if (loop->row.verdict == VERDICT_SERIAL && judgement->early_exit.function) {
        g_string_append(text, is_blocked ? "; it also leaves early " : "in this run it leaves early ");
        append_spot(text, loop, names_spot(names, judgement->early_exit), names);
        g_string_append(text, is_blocked ? "" : ", so whether an iteration runs depends on those before it");
    }
    if (loop->row.verdict <= VERDICT_REDUCTION) {
        g_string_append(text, "no iteration depended on another in this run");
        append_list(text, loop, ROLE_REDUCTION, ", except to accumulate ");
        append_conditions(text, loop, names);
    }
}

const char *wording_reason(const SourceLoop *loop, const Names *names)
{
    if (loop->row.verdict == VERDICT_UNKNOWN && loop->totals.most_iterations < 2)
        return "it never had two iterations in this run";
    if (loop->row.verdict == VERDICT_UNKNOWN)
        return loop->totals.most_tracked_iterations < 2 ? "it was outside --within in this run"
                                                        : names_format(names, "in this run %s", loop->judgement.doubt);
    g_autoptr(GString) text = g_string_new(NULL);
    append_finding(text, loop, names);
    if (loop->row.lanes > 1)
        g_string_append_printf(text,
                               "; iterations are those of the compiled loop, which takes %u or more elements at a time",
                               loop->row.lanes);
    else if (loop->row.verdict == VERDICT_SERIAL && loop->judgement.dependences->len > 0)
        g_string_append(text, "; iterations are those of the compiled loop");
    return names_format(names, "%s", text->str);
}

/* What the loop reaches through a pointer may be a caller's variable, whose name means nothing here. A lambda uses
 * those of its captures. */
static bool can_be_named(const SourceLoop *loop, const LoopVariable *variable)
{
    const Variable *declared = &variable->name.variable;
    const Function *function = ((const MachineLoop *)g_ptr_array_index(loop->copies, 0))->routine->function;
    if (!variable->name.is_in_source || declared->scope.end == 0 ||
        strstr(loop->row.inlined ?: function_name(function), "operator()"))
        return variable->name.is_in_source;
    return function_holds(function, declared->scope.start) && (!loop->row.inlined || declared->is_in_inlined);
}

/* The section of an array that a pointer leads to is left to the reader, and so is a name that the program lacks. */
static void append_reduction(GString *text, const SourceLoop *loop, const LoopVariable *variable)
{
    const Variable *declared = &variable->name.variable;
    bool is_pointer = declared->is_pointer && !variable->is_in_register && !source_is_fortran(loop->row.spot.file);
    const char *operation = variable->operation;
    if (source_is_fortran(loop->row.spot.file) && strchr("&|^", *operation))
        operation = *operation == '&' ? "iand" : *operation == '|' ? "ior" : "ieor";
    g_autofree char *clause =
        g_strdup_printf(" reduction(%s:%s%s)", operation, can_be_named(loop, variable) ? variable->name.text : "...",
                        !is_pointer          ? ""
                        : variable->is_array ? "[:...]"
                                             : "[:1]");
    if (!strstr(text->str, clause))
        g_string_append(text, clause);
}

/* Memory that has no name, such as a block, is left to the reader too. */
static void append_sharing(GString *text, const SourceLoop *loop, Role role, const char *clause)
{
    unsigned count = 0;
    bool has_nameless = false;
    EACH_ITEM (LoopVariable, variable, loop->judgement.variables) {
        has_nameless |= variable->role == role && !variable->name.is_in_source;
        if (variable->role == role && variable->name.is_in_source && !is_declared_inside(loop, variable))
            g_string_append_printf(text, "%s%s", count++ ? ", " : clause, variable->name.text);
    }
    if (has_nameless)
        g_string_append_printf(text, "%s...", count++ ? ", " : clause);
    g_string_append(text, count ? ")" : "");
}

static void append_schedule(GString *text, const LoopRecord *totals)
{
    if (totals->work == 0 || totals->outer_entries == 0)
        return;
    double mean_work = (double)totals->work / (double)MAX(totals->outer_iterations, 1);
    double longest_work = (double)totals->critical_work / (double)totals->outer_entries;
    double chunk = ceil(DYNAMIC_CHUNK_WORK / mean_work);
    double iterations = (double)totals->outer_iterations / (double)totals->outer_entries;
    if (100 * longest_work > UNEVEN_PERCENT * mean_work && chunk * CORES_AT(1) <= iterations &&
        mean_work >= LEAST_UNEVEN_WORK)
        g_string_append_printf(text, chunk > 1 ? " schedule(dynamic, %.0f)" : " schedule(dynamic)", chunk);
}

const char *wording_clause(const SourceLoop *loop, const Names *names)
{
    g_autoptr(GString) text = g_string_new("parallel for");
    append_sharing(text, loop, ROLE_PRIVATE, " private(");
    append_sharing(text, loop, ROLE_LAST_PRIVATE, " lastprivate(");
    EACH_ITEM (LoopVariable, variable, loop->judgement.variables) {
        if (variable->role == ROLE_REDUCTION)
            append_reduction(text, loop, variable);
        else if (variable->step && variable->name.is_in_source && !variable->name.variable.is_pointer &&
                 !is_declared_inside(loop, variable))
            g_string_append_printf(text, " linear(%s:%" PRId64 ")", variable->name.text, variable->step);
    }
    append_schedule(text, &loop->totals);
    return names_format(names, "%s", text->str);
}

#include "base/scoped.h"
#include "report/listing.h"
#include "report/metrics/parts.h"
#include "report/needs.h"
#include "report/sections.h"

Ground *ground_read(Profile *profile, const FunctionTable *functions, const Stacks *stacks)
{
    Ground *ground = g_new(Ground, 1);
    *ground = (Ground){profile,
                       functions,
                       stacks,
                       code_map_read(profile),
                       g_array_new(FALSE, FALSE, sizeof(Step)),
                       call_edges_find(stacks, true)};
    EACH_ITEM (StaticBlock, block, ground->code.counts->blocks)
        if (block->count > 0)
            steps_add_block(ground->steps, profile, block, function_table_at(functions, block->function)->is_bytecode);
    return ground;
}

void ground_free(Ground *ground)
{
    code_map_clear(&ground->code);
    g_array_unref(ground->steps);
    g_array_unref(ground->edges);
    g_free(ground);
}

/* A shared object or a jar is a library by where it lies, since a program can have its own. The JDK's modules have
 * names and no paths. */
static bool is_library(const FunctionFacts *function)
{
    static const char *const places[] = {
        "/usr/*.so*", "/lib*.so*", "/usr/*.jar", "*/.m2/*", "*/.gradle/*", "/nix/*.so*", "*/site-packages/*",
        "java.*",     "jdk.*",     "[*",         "",        NULL};
    for (const char *const *place = places; *place; place++)
        if (g_pattern_match_simple(*place, function->module_path))
            return true;
    return function->is_system;
}

static bool request_holds(const MetricsRequest *request, const FunctionFacts *function)
{
    for (char *const *glob = request->modules; glob && *glob; glob++)
        if (module_matches(*glob, function->module))
            return true;
    return !request->modules && (!request->is_own || !is_library(function));
}

static json_t *modules_held(const MetricScope *scope)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Tallied));
    for (FunctionId id = 1; id <= function_table_last(scope->ground->functions); id++) {
        const FunctionFacts *function = function_table_at(scope->ground->functions, id);
        if (scope->holds[id] && function->self > 0)
            tallied_add(functions, (Place){.function = id}, function->module, function->self);
    }
    return tallied_by_what(functions, "module", "instructions", 0);
}

static const struct {
    const char *key;
    json_t *(*measure)(const MetricScope *scope);
} parts[] = {
    {"modules", modules_held},        {"mix", measure_mix},
    {"hotness", measure_hotness},     {"blocks", measure_blocks},
    {"dispatch", measure_dispatch},   {"depth", measure_depth},
    {"recursion", measure_recursion}, {"allocation", measure_allocation},
    {"boxing", measure_boxing},
};

void metrics_build(const Ground *ground, const MetricsRequest *request, json_t *document)
{
    g_autofree uint32_t *holds = g_new0(uint32_t, ground->functions->rows->len);
    MetricScope scope = {ground, holds, .limit = request->limit};
    for (FunctionId id = 1; id <= function_table_last(ground->functions); id++) {
        const FunctionFacts *function = function_table_at(ground->functions, id);
        holds[id] = request_holds(request, function);
        scope.instructions += holds[id] * function->self;
        scope.calls += holds[id] * function->calls;
    }
    json_object_set_new(document, "scope", json_string(request->modules ? "modules" : request->is_own ? "own" : "all"));
    json_object_set_new(document, "instructions", document_count(scope.instructions));
    json_object_set_new(document, "calls", document_count(scope.calls));
    json_object_set_new(document, "past_limit_share",
                        json_real(stacks_past_limit_share(ground->stacks, ground->functions)));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_object_set_new(document, parts[i].key, parts[i].measure(&scope));
}

static bool check_scope_ran(const Profile *profile, const MetricsRequest *request, const json_t *document,
                            GError **error)
{
    return field_count(document, "instructions") > 0 || (!request->modules && !request->is_own) ||
           fail(error, SONDE_ERROR_USAGE,
                "%s; choose with --module from: sonde sql %s 'SELECT DISTINCT module FROM functions'",
                request->modules ? "no module that ran matches" : "all the code that ran lies in libraries",
                profile_name(profile));
}

char *report_metrics(Profile *profile, const MetricsRequest *request, bool json, GError **error)
{
    g_autoptr(json_t) document = json_object();
    overview_build(profile, document);
    if (!profile_check(profile, error) || !need_check(NEEDS_COUNTS, profile, document, "metrics", "command", error))
        return NULL;
    g_auto(FunctionTable) functions = function_table_read(profile);
    g_auto(Stacks) stacks = stacks_read(profile);
    if (!profile_check(profile, error))
        return NULL;
    g_autoptr(Ground) ground = ground_read(profile, &functions, &stacks);
    metrics_build(ground, request, document);
    if (!profile_check(profile, error) || !check_scope_ran(profile, request, document, error))
        return NULL;
    if (json)
        return document_text(document);
    GString *out = g_string_new(NULL);
    overview_write_header(document, out);
    metrics_write(document, out);
    overview_write_losses(document, out);
    return g_string_free(out, FALSE);
}

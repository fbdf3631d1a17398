/* The variables of a function, and of all that is inlined into it, are listed once with their locations. */
#include "arch/instruction.h"
#include "base/scoped.h"
#include "binary/locations.h"
#include "binary/rules.h"
#include "binary/variables_private.h"

#include <dwarf.h>

enum {
    WORD_BYTES = sizeof(uint64_t),
    FRAME_SAMPLES = 32,
};

typedef struct {
    Dwarf_Die die; /* the innermost block that states its addresses */
    Range addrs;
    int depth;
    int inlining_depth;
} Scope;

typedef struct {
    Variable variable;
    uint64_t own_bytes;
    Scope scope;
    guint first_location, end_location;
} Local;

typedef struct {
    GArray *variables; /* of Local */
    GArray *locations;
    bool has_frame_base;
    int64_t frame_base; /* from the CFA */
    int base_register;  /* as frame_base_of() gives it */
} Locals;

void locals_free(void *data)
{
    Locals *locals = data;
    g_array_unref(locals->variables);
    g_array_unref(locals->locations);
    g_free(locals);
}

static Scope scope_within(Scope outer, Dwarf_Die *die)
{
    Scope scope = {
        *die, {UINT64_MAX, 0}, outer.depth + 1, outer.inlining_depth + (dwarf_tag(die) == DW_TAG_inlined_subroutine)};
    Dwarf_Addr base;
    Range range;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;)
        if (range.start < range.end)
            scope.addrs = (Range){MIN(scope.addrs.start, range.start), MAX(scope.addrs.end, range.end)};
    return scope.addrs.end ? scope : (Scope){outer.die, outer.addrs, scope.depth, scope.inlining_depth};
}

static void add_local(VariableIndex *index, Unit *unit, Locals *locals, Dwarf_Die *die, const Scope *scope)
{
    Local local = {.scope = *scope, .first_location = locals->locations->len};
    locations_read(die, locals->locations);
    local.end_location = locals->locations->len;
    if (local.first_location == local.end_location)
        return;
    local.variable = variable_describe(index, unit, die, &local.own_bytes);
    local.variable.scope = scope->addrs;
    local.variable.is_in_inlined = scope->inlining_depth > 0;
    if (local.variable.name)
        g_array_append_val(locals->variables, local);
}

static void add_locals(VariableIndex *index, Unit *unit, Locals *locals, Dwarf_Die *parent, Scope scope)
{
    Dwarf_Die die;
    for (int end = scope.depth == DIE_MAX_DEPTH || dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_local(index, unit, locals, &die, &scope);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
                 tag == DW_TAG_GNU_formal_parameter_pack)
            add_locals(index, unit, locals, &die, scope_within(scope, &die));
    }
}

/* How far below the CFA the register points, or 0 if the unwind rules don't say. */
static int32_t depth_of_register(Module *module, uint64_t code_addr, unsigned number)
{
    const Rule *rule = module_rule_at(module, code_addr);
    return rule->kind == RULE_PLAIN && rule->cfa_register == number ? rule->cfa_offset : 0;
}

/* Clang's frame base is a register as it stands between the prologue and the epilogue, while no arguments are pushed.
 * So take the commonest depth, but that of a bare return address only if there is no other. */
static int32_t usual_depth_of_register(const Function *function, unsigned number)
{
    int32_t depths[FRAME_SAMPLES];
    int32_t usual = 0;
    int most = 0;
    for (size_t i = 0; i < FRAME_SAMPLES; i++) {
        uint64_t addr = function_entry(function) + range_size(function->parts[0]) * i / FRAME_SAMPLES;
        depths[i] = depth_of_register(function->module, addr, number);
        if (number == REGISTER_SP && depths[i] == 0) /* it has a frame pointer, and an aligned stack */
            return 0;
        int count = 0;
        for (size_t j = 0; j <= i; j++)
            count += depths[j] == depths[i] && depths[i] > WORD_BYTES;
        usual = count >= most && (count > 0 || !usual) ? depths[i] : usual;
        most = MAX(most, count);
    }
    return usual;
}

static Locals *locals_new(Module *module, Unit *unit, Dwarf_Die *die, uint64_t code_addr)
{
    Locals *locals = g_new(Locals, 1);
    *locals = (Locals){.variables = g_array_new(FALSE, FALSE, sizeof(Local)),
                       .locations = g_array_new(FALSE, FALSE, sizeof(Location))};
    add_locals(variable_index_of(module), unit, locals, die, scope_within((Scope){0}, die));
    int base = locals->base_register = frame_base_of(die);
    const Function *function = base >= 0 ? module_function_at(module, code_addr) : NULL;
    locals->frame_base = function ? -(int64_t)usual_depth_of_register(function, (unsigned)base) : 0;
    locals->has_frame_base = base == FRAME_BASE_CFA || locals->frame_base != 0;
    return locals;
}

static const Locals *locals_at(Module *module, uint64_t code_addr)
{
    VariableIndex *index = variable_index_of(module);
    Unit *unit = unit_table_find(index->units, code_addr);
    Dwarf_Die die;
    if (!unit || !unit_function_at(unit, code_addr, &die))
        return NULL;
    if (!g_hash_table_contains(index->locals, die.addr))
        g_hash_table_insert(index->locals, die.addr, locals_new(module, unit, &die, code_addr));
    return g_hash_table_lookup(index->locals, die.addr);
}

typedef struct {
    Module *module;
    const Locals *locals;
    uint64_t code_addr;
    bool is_for_frame;
    bool is_from_register; /* the offset is, and the unwind rules don't say where that points */
    int64_t offset;
    unsigned number;
    bool may_be_derived;
} Query;

/* From worse to better. */
typedef enum {
    MATCH_NONE,
    MATCH_ELSEWHERE, /* in the scope; it counts only if no other variable takes turns at the place */
    MATCH_NEARBY,    /* not quite at this instruction */
    MATCH_DERIVED,
    MATCH_INDIRECT,
    MATCH_EXACT,
} Match;

static bool is_in_scope(const Local *local, uint64_t code_addr)
{
    Dwarf_Die block = local->scope.die;
    return range_holds(local->scope.addrs, code_addr) && dwarf_haspc(&block, code_addr) > 0;
}

/* An empty range is gcc's way to say that the location holds just before that instruction. */
static bool is_listed_at(const Location *location, uint64_t code_addr)
{
    return range_holds(location->code, code_addr) || location->code.start == code_addr;
}

static bool covers_offset(const Query *query, const Local *local, const Location *location)
{
    uint64_t bytes = location->holds_address ? WORD_BYTES : location->piece_bytes ?: local->own_bytes ?: WORD_BYTES;
    if (query->is_from_register)
        return (location->kind == LOCATION_FRAME
                    ? query->locals->base_register == (int)query->number
                    : location->kind == LOCATION_RELATIVE && location->number == query->number) &&
               (uint64_t)query->offset - (uint64_t)location->offset < bytes;
    int64_t base = query->locals->frame_base;
    if (location->kind == LOCATION_RELATIVE)
        base = -(int64_t)depth_of_register(query->module, query->code_addr, location->number);
    bool has_base = location->kind == LOCATION_FRAME ? query->locals->has_frame_base
                                                     : location->kind == LOCATION_RELATIVE && base != 0;
    return has_base && (uint64_t)query->offset - WORD_BYTES - (uint64_t)base - (uint64_t)location->offset < bytes;
}

/* A listed location starts only after the instruction that stores the value. And gcc ends that of a scalar whose
 * address is taken at the first call that might change it. */
static Match match_frame(const Query *query, const Local *local, const Location *location)
{
    bool is_listed_here = is_listed_at(location, query->code_addr);
    bool is_about_to_start = location->code.start - query->code_addr <= INSTRUCTION_MAX_BYTES;
    if (!(is_listed_here || is_about_to_start || location->kind == LOCATION_FRAME) ||
        !covers_offset(query, local, location))
        return MATCH_NONE;
    if (location->is_listed ? is_listed_here : is_in_scope(local, query->code_addr))
        return location->holds_address ? MATCH_INDIRECT : MATCH_EXACT;
    if (!location->is_listed || is_about_to_start)
        return MATCH_NEARBY;
    return is_in_scope(local, query->code_addr) ? MATCH_ELSEWHERE : MATCH_NONE;
}

static Match match_register(const Query *query, const Local *local, const Location *location)
{
    if (location->kind > LOCATION_RELATIVE || location->number != query->number ||
        !(location->is_listed ? is_listed_at(location, query->code_addr) : is_in_scope(local, query->code_addr)))
        return MATCH_NONE;
    if (location->kind == LOCATION_REGISTER)
        return MATCH_EXACT;
    if (!query->may_be_derived || query->number == REGISTER_SP ||
        depth_of_register(query->module, query->code_addr, query->number))
        return MATCH_NONE;
    bool points_at_it = location->kind == LOCATION_RELATIVE && location->offset == 0 && !location->holds_address;
    return points_at_it ? MATCH_INDIRECT : MATCH_DERIVED;
}

typedef struct {
    Match match;
    const Local *local;
    const Location *location;
} Candidate;

static bool is_better(const Candidate *a, const Candidate *b, uint64_t code_addr)
{
    if (a->match != b->match)
        return a->match > b->match;
    if (a->local->scope.inlining_depth != b->local->scope.inlining_depth)
        return a->local->scope.inlining_depth < b->local->scope.inlining_depth;
    if (range_holds(a->location->code, code_addr) != range_holds(b->location->code, code_addr))
        return range_holds(a->location->code, code_addr);
    if (is_in_scope(a->local, code_addr) != is_in_scope(b->local, code_addr))
        return is_in_scope(a->local, code_addr);
    if (a->local->variable.is_artificial != b->local->variable.is_artificial)
        return b->local->variable.is_artificial;
    return a->location->code.start > b->location->code.start; /* the one that was given the value last */
}

static Candidate best_candidate(const Query *query)
{
    Candidate best = {MATCH_NONE, NULL, NULL};
    bool is_shared = false;
    EACH_ITEM (Local, local, query->locals->variables) {
        for (guint i = local->first_location; i < local->end_location; i++) {
            const Location *location = &g_array_index(query->locals->locations, Location, i);
            Candidate next = {(query->is_for_frame ? match_frame : match_register)(query, local, location), local,
                              location};
            if (next.match == MATCH_NONE)
                continue;
            is_shared |=
                best.local && best.local != local && best.local->scope.inlining_depth == local->scope.inlining_depth;
            if (!best.local || is_better(&next, &best, query->code_addr))
                best = next;
        }
    }
    return best.match == MATCH_ELSEWHERE && is_shared ? (Candidate){MATCH_NONE, NULL, NULL} : best;
}

static bool find_local(Query query, Variable *variable)
{
    query.locals = locals_at(query.module, query.code_addr);
    if (!query.locals)
        return false;
    Candidate best = best_candidate(&query);
    if (!best.local)
        return false;
    *variable = best.local->variable;
    variable->is_indirect |= best.match == MATCH_INDIRECT || (query.is_for_frame && best.location->holds_address);
    return true;
}

bool variable_in_frame(Module *module, uint64_t code_addr, int64_t offset, Variable *variable)
{
    return find_local((Query){module, .code_addr = code_addr, .is_for_frame = true, .offset = offset}, variable);
}

bool variable_beside_register(Module *module, uint64_t code_addr, unsigned number, int64_t offset, Variable *variable)
{
    int32_t depth = depth_of_register(module, code_addr, number);
    if (depth)
        return variable_in_frame(module, code_addr, offset - depth + WORD_BYTES, variable);
    return find_local((Query){module, .code_addr = code_addr, .is_for_frame = true, .is_from_register = true,
                              .offset = offset, .number = number},
                      variable);
}

bool variable_in_register(Module *module, uint64_t code_addr, unsigned number, bool may_be_derived, Variable *variable)
{
    return find_local((Query){module, .code_addr = code_addr, .number = number, .may_be_derived = may_be_derived},
                      variable);
}

bool variables_are_described(Module *module, uint64_t code_addr)
{
    const Locals *locals = locals_at(module, code_addr);
    return locals && (locals->variables->len > 0 ||
                      unit_describes_variables(module, unit_table_find(variable_index_of(module)->units, code_addr)));
}

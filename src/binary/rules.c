#include "binary/rules.h"

#include "arch/frame_code.h"
#include "binary/debug_sections.h"
#include "binary/module_private.h"

#include <dwarf.h>

enum {
    FIRST_CAPACITY_BITS = 7,
    MAX_CAPACITY_BITS = 17, /* 4 MB; a cache that fills it starts again */
};

#define FIBONACCI_MULTIPLIER 0x9e3779b97f4a7c15U

struct RuleCache {
    Rule *rules; /* an open-addressed hash table, at most half full */
    unsigned capacity_bits;
    size_t count;
    Dwarf_CFI *eh_frame;
    DebugSections debug_frame;
    bool debug_frame_sought;
};

/* libdw's "undefined" and "same value" both come back empty, since its defaults are not to be trusted: 0.188 takes rax
 * for callee-saved in place of rbx. The ABI decides instead. */
Expression frame_register_rule(Dwarf_Frame *frame, int number, ExpressionRoom *room)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room->ops, &ops, &count) != 0)
        return (Expression){0};
    return (Expression){ops, count};
}

Expression frame_cfa_rule(Dwarf_Frame *frame)
{
    Dwarf_Op *ops;
    size_t count;
    return dwarf_frame_cfa(frame, &ops, &count) == 0 ? (Expression){ops, count} : (Expression){0};
}

static bool is_saved_near_cfa(Expression rule, int16_t *offset)
{
    if (rule.count != 2 || rule.ops[0].atom != DW_OP_call_frame_cfa || rule.ops[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = (int16_t)rule.ops[1].number;
    return *offset == (int64_t)rule.ops[1].number;
}

static bool is_cfa_itself(Expression rule)
{
    return rule.count == 2 && rule.ops[0].atom == DW_OP_call_frame_cfa && rule.ops[1].atom == DW_OP_stack_value;
}

static bool read_plain_cfa(Dwarf_Frame *frame, Rule *rule)
{
    Expression cfa = frame_cfa_rule(frame);
    if (cfa.count != 1 || cfa.ops->atom != DW_OP_bregx || cfa.ops->number >= REGISTER_COUNT ||
        (int32_t)cfa.ops->number2 != (int64_t)cfa.ops->number2)
        return false;
    rule->cfa_register = (uint8_t)cfa.ops->number;
    rule->cfa_offset = (int32_t)cfa.ops->number2;
    return true;
}

static bool read_plain_registers(Dwarf_Frame *frame, Rule *rule)
{
    ExpressionRoom room;
    size_t saved_count = 0;
    for (int number = 0; number < REGISTER_PC; number++) {
        Expression saved = frame_register_rule(frame, number, &room);
        if (saved.count == 0 || number == REGISTER_RETURN || (number == REGISTER_SP && is_cfa_itself(saved)))
            continue;
        if (!(REGISTERS_CALLEE_SAVED >> number & 1) || !is_saved_near_cfa(saved, &rule->saved_offsets[saved_count++]))
            return false;
        rule->saved_registers |= 1U << (number - RULE_FIRST_SAVED);
    }
    return true;
}

/* Hand-written code may name another register than the link register as the one that it returns by. */
static RuleKind classify(Dwarf_Frame *frame, Rule *rule)
{
    ExpressionRoom room;
    bool is_signal_frame;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    if (column != REGISTER_RETURN)
        return HAS_LINK_REGISTER && column >= 0 && column < REGISTER_COUNT ? RULE_GENERAL : RULE_MISSING;
    Expression return_addr = frame_register_rule(frame, column, &room);
    if (return_addr.count == 0 && (return_addr.ops || !HAS_LINK_REGISTER))
        return return_addr.ops ? RULE_ROOT : RULE_MISSING; /* libdw marks "undefined" with a pointer */
    if (!read_plain_cfa(frame, rule) || is_signal_frame || !read_plain_registers(frame, rule))
        return RULE_GENERAL;
    if (return_addr.count == 0)
        return RULE_LINKED;
    return is_saved_near_cfa(return_addr, &rule->return_offset) ? RULE_PLAIN : RULE_GENERAL;
}

static Dwarf_CFI *debug_frame_of(Module *module)
{
    RuleCache *cache = module->rules;
    if (!cache->debug_frame_sought) {
        cache->debug_frame_sought = true;
        static const char *const wanted[] = {"frame", NULL};
        cache->debug_frame = debug_sections_open(module_file_with(module, ".debug_frame"), wanted);
    }
    return dwarf_getcfi(cache->debug_frame.dwarf);
}

/* lld and mold write no rules for the PLT, nor does any linker in a static program or for AArch64. */
static Rule rule_without_entry(Module *module, uint64_t addr)
{
    const Function *function = module_function_at(module, addr);
    if (!function || !function->is_plt)
        return (Rule){.addr = addr, .kind = RULE_MISSING};
    return (Rule){
        .addr = addr,
        .kind = HAS_LINK_REGISTER ? RULE_LINKED : RULE_PLAIN,
        .cfa_register = REGISTER_SP,
        .cfa_offset = stub_stack_bytes(module_code_at(module, addr)),
        .return_offset = -CALL_PUSHED_BYTES,
    };
}

/* The address is odd where it is a return address less one. */
static int32_t signal_registers_offset(const Module *module, uint64_t addr)
{
    return frame_signal_registers_offset(module_code_at(module, addr + addr % 2));
}

static Rule read_rule(Module *module, uint64_t addr)
{
    int32_t saved_at = signal_registers_offset(module, addr);
    if (saved_at)
        return (Rule){.addr = addr, .kind = RULE_SIGNAL, .cfa_register = REGISTER_SP, .cfa_offset = saved_at};
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(module->rules->eh_frame, addr, &frame) != 0 &&
        dwarf_cfi_addrframe(debug_frame_of(module), addr, &frame) != 0)
        return rule_without_entry(module, addr);
    Rule rule = {.addr = addr, .cfa_register = REGISTER_COUNT};
    rule.kind = classify(frame, &rule);
    if (rule.kind == RULE_GENERAL)
        rule.frame = frame;
    else
        free(frame);
    return rule;
}

static size_t capacity_of(const RuleCache *cache)
{
    return (size_t)1 << cache->capacity_bits;
}

/* The rule for an address, or the free place for it. */
static Rule *find_place(const RuleCache *cache, uint64_t addr)
{
    size_t index = addr * FIBONACCI_MULTIPLIER >> (64 - cache->capacity_bits);
    while (cache->rules[index].addr != addr && cache->rules[index].kind != RULE_UNUSED)
        index = (index + 1) & (capacity_of(cache) - 1);
    return &cache->rules[index];
}

static void forget_rules(RuleCache *cache)
{
    for (size_t i = 0; i < capacity_of(cache); i++) {
        if (cache->rules[i].kind == RULE_GENERAL)
            free(cache->rules[i].frame);
        cache->rules[i].kind = RULE_UNUSED;
    }
    cache->count = 0;
}

static void grow(RuleCache *cache)
{
    size_t old_capacity = capacity_of(cache);
    g_autofree Rule *old = cache->rules;
    cache->capacity_bits++;
    cache->rules = g_new0(Rule, capacity_of(cache));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].kind != RULE_UNUSED)
            *find_place(cache, old[i].addr) = old[i];
}

static RuleCache *rule_cache_new(const Module *module)
{
    RuleCache *cache = g_new0(RuleCache, 1);
    cache->capacity_bits = FIRST_CAPACITY_BITS;
    cache->rules = g_new0(Rule, capacity_of(cache));
    cache->eh_frame = dwarf_getcfi_elf(module->file->elf);
    return cache;
}

void rule_cache_free(RuleCache *cache)
{
    forget_rules(cache);
    g_free(cache->rules);
    dwarf_cfi_end(cache->eh_frame);
    debug_sections_close(&cache->debug_frame);
    g_free(cache);
}

G_GNUC_NO_INLINE static const Rule *add_rule(Module *module, uint64_t addr)
{
    RuleCache *cache = module->rules ?: (module->rules = rule_cache_new(module));
    if (cache->count * 2 >= capacity_of(cache)) {
        if (cache->capacity_bits < MAX_CAPACITY_BITS)
            grow(cache);
        else
            forget_rules(cache);
    }
    cache->count++;
    Rule *place = find_place(cache, addr);
    *place = read_rule(module, addr);
    return place;
}

const Rule *module_rule_at(Module *module, uint64_t addr)
{
    const Rule *rule = module->rules ? find_place(module->rules, addr) : NULL;
    return rule && rule->kind != RULE_UNUSED ? rule : add_rule(module, addr);
}

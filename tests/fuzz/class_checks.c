#include "class_checks.h"

#include "classfile/code_tables.h"
#include "report/bytecode_text.h"

#include <glib.h>

enum {
    TREATMENTS = TREATMENT_FULL + 1,
    GUARDS = GUARD_RETURNS + 1,
    ENTRY_INSTRUCTIONS = 3,
    PROBE_INSTRUCTIONS = 3,
};

/* Where an instruction went, found by reading the old and the new code side by side. */
typedef struct {
    Bytecode now;
    uint32_t label; /* of its probe, if it has one */
    bool is_instruction;
} Fate;

typedef struct {
    const ClassFile *old_file, *new_file;
    const Method *old, *new;
    const MethodOrder *order;
    Fate *fates; /* by old offset, up to and with the end */
} Pair;

static Bytecode decode_at(const Method *method, uint32_t offset)
{
    Reader code = reader_from(method->code, offset);
    Bytecode bytecode;
    return bytecode_next(&code, offset, &bytecode) ? bytecode : (Bytecode){.offset = offset};
}

static uint32_t skip_instructions(const Method *method, uint32_t offset, unsigned count)
{
    while (count-- > 0)
        offset += decode_at(method, offset).length;
    return offset;
}

static bool starts_probe(const Pair *pair, uint32_t offset)
{
    Bytecode call = decode_at(pair->new, skip_instructions(pair->new, offset, PROBE_INSTRUCTIONS - 1));
    if (call.opcode != OP_INVOKESTATIC || call.operand < pair->old_file->constant_count)
        return false;
    g_assert(name_is(class_member(pair->new_file, (unsigned)call.operand).owner, PROBES_CLASS));
    /* The probes' local is the only one that the method doesn't know. */
    g_assert(decode_at(pair->new, offset).operand == pair->old->max_locals);
    return true;
}

static void find_fates(const Pair *pair)
{
    static const unsigned guard_instructions[GUARDS] = {[GUARD_GIVES_CLASS] = 6, [GUARD_RETURNS] = 5};
    const MethodOrder *order = pair->order;
    uint32_t at =
        skip_instructions(pair->new, 0, guard_instructions[order->guard] + (order->treatment ? ENTRY_INSTRUCTIONS : 0));
    EACH_BYTECODE (old, pair->old->code, 0) {
        uint32_t probed = starts_probe(pair, at) ? skip_instructions(pair->new, at, PROBE_INSTRUCTIONS) : at;
        g_assert(probed == at || order->treatment == TREATMENT_FULL);
        Bytecode now = decode_at(pair->new, probed);
        pair->fates[old.offset] = (Fate){now, at, true};
        at = probed + now.length;
    }
    g_assert(at == pair->new->code.left);
    g_assert(at == order->code_length);
    pair->fates[pair->old->code.left] = (Fate){{.offset = at}, at, true};
}

static uint32_t label_of(const Pair *pair, int64_t old_offset)
{
    g_assert(old_offset >= 0 && old_offset <= (int64_t)pair->old->code.left && pair->fates[old_offset].is_instruction);
    return pair->fates[old_offset].label;
}

static void check_instructions(const Pair *pair)
{
    EACH_BYTECODE (old, pair->old->code, 0) {
        const Bytecode *now = &pair->fates[old.offset].now;
        g_assert(now->opcode == old.opcode && now->second == old.second && now->target_count == old.target_count);
        g_assert(old.target_count > 0 || now->operand == old.operand);
        for (uint32_t i = 0; i < old.target_count; i++) {
            g_assert(bytecode_target(now, i) == label_of(pair, bytecode_target(&old, i)));
            g_assert(i == 0 || bytecode_case_key(now, i) == bytecode_case_key(&old, i));
        }
    }
}

static void check_handlers(const Pair *pair)
{
    Reader news = pair->new->handlers;
    g_assert(news.left == pair->old->handlers.left);
    for (Reader olds = pair->old->handlers; reader_has_more(&olds);) {
        Handler old = handler_next(&olds);
        Handler now = handler_next(&news);
        g_assert(now.start == label_of(pair, old.start) && now.end == label_of(pair, old.end));
        g_assert(now.target == label_of(pair, old.target) && now.type_index == old.type_index);
    }
}

/* The agent turns a new offset into an old one by the last anchor before it. */
static void check_anchors(const Pair *pair)
{
    const MethodOrder *order = pair->order;
    g_assert((order->anchor_count > 0) == (order->treatment == TREATMENT_FULL));
    uint32_t passed = 0;
    EACH_BYTECODE (old, pair->old->code, 0) {
        uint32_t offset = pair->fates[old.offset].now.offset;
        if (passed < order->anchor_count && order->anchors[passed].new_offset == offset)
            passed++;
        if (passed == 0)
            continue;
        const Anchor *anchor = &order->anchors[passed - 1];
        g_assert(offset - anchor->new_offset + anchor->old_offset == old.offset);
        Bytecode last = decode_at(pair->old, anchor->last_offset);
        g_assert(last.length > 0 && pair->fates[last.offset].is_instruction);
        g_assert(anchor->callee_word == NO_WORD ||
                 (bytecode_is_call(&last) && (uint32_t)anchor->callee_word < order->word_count));
    }
    g_assert(passed == order->anchor_count);
}

static Reader frames_of(const ClassFile *file, const Method *method)
{
    for (Reader attributes = method->code_attributes; reader_has_more(&attributes);) {
        Attribute attribute = attribute_next(file, &attributes);
        if (name_is(attribute.name, "StackMapTable"))
            return attribute.body;
    }
    return (Reader){0};
}

static void skip_types(Reader *frames, unsigned count)
{
    while (count-- > 0 && !frames->failed)
        if (read_u1(frames) >= 7)
            read_u2(frames);
}

/* Moves past a frame and returns how far it lies from the one before. The numbers are those of the JVM's
 * specification, section 4.7.4, so that nothing is shared with the code under test. */
static unsigned frame_step(Reader *frames)
{
    uint8_t kind = read_u1(frames);
    g_assert(kind < 128 || kind >= 247);
    unsigned delta = kind < 128 ? kind % 64 : read_u2(frames);
    if (kind == 255) {
        skip_types(frames, read_u2(frames));
        skip_types(frames, read_u2(frames));
    } else {
        skip_types(frames, kind > 251 ? kind - 251 : kind >= 64 && kind <= 247);
    }
    g_assert(!frames->failed);
    return delta + 1;
}

static void check_frames(const Pair *pair)
{
    Reader olds = frames_of(pair->old_file, pair->old);
    Reader news = frames_of(pair->new_file, pair->new);
    unsigned count = read_u2(&olds);
    unsigned new_count = read_u2(&news);
    g_assert(new_count == count + (pair->order->guard != GUARD_NONE));
    int64_t old_offset = -1;
    int64_t new_offset = -1;
    if (pair->order->guard) {
        new_offset += frame_step(&news);
        Bytecode branch = decode_at(pair->new, skip_instructions(pair->new, 0, 2));
        g_assert(branch.opcode == OP_IFEQ && bytecode_target(&branch, 0) == new_offset);
    }
    for (; count > 0; count--) {
        old_offset += frame_step(&olds);
        new_offset += frame_step(&news);
        g_assert(new_offset == label_of(pair, old_offset));
    }
    g_assert(!reader_has_more(&news));
}

static bool readers_equal(Reader a, Reader b)
{
    return a.left == b.left && (a.left == 0 || memcmp(a.bytes, b.bytes, a.left) == 0);
}

static void check_method(Pair pair)
{
    const MethodOrder *order = pair.order;
    g_assert(pair.new->access == pair.old->access);
    g_assert(names_equal(pair.new->name, pair.old->name) && names_equal(pair.new->descriptor, pair.old->descriptor));
    if (!method_has_code(pair.old) || order->refusal || (!order->treatment && !order->guard)) {
        g_assert(readers_equal(pair.new->code_attribute.whole, pair.old->code_attribute.whole) && !order->anchors);
        return;
    }
    CLEARED_BY(plan_clear) Plan plan;
    Refusal refusal = plan_make(&plan, pair.new_file, pair.new);
    g_assert(refusal == REFUSAL_NONE);
    g_autofree Fate *fates = g_new0(Fate, pair.old->code.left + 1);
    pair.fates = fates;
    find_fates(&pair);
    check_instructions(&pair);
    check_handlers(&pair);
    check_anchors(&pair);
    if (pair.old_file->version >= FIRST_VERSION_WITH_FRAMES)
        check_frames(&pair);
}

/* An index past the old pool would come to mean one of the added constants. */
static void check_names(const ClassFile *old, const ClassFile *new)
{
    g_assert(names_equal(new->name, old->name) && names_equal(new->super_name, old->super_name) &&
             names_equal(new->source_file, old->source_file));
    g_assert(readers_equal(new->interfaces, old->interfaces));
    for (Reader interfaces = old->interfaces; reader_has_more(&interfaces);) {
        uint16_t index = read_u2(&interfaces);
        g_assert(names_equal(class_named(new, index), class_named(old, index)));
    }
    for (unsigned index = 1; index < old->constant_count; index++) {
        Member was = class_member(old, index);
        Member is = class_member(new, index);
        g_assert(names_equal(is.owner, was.owner) && names_equal(is.name, was.name) &&
                 names_equal(is.descriptor, was.descriptor));
        g_assert(names_equal(class_named(new, index), class_named(old, index)));
    }
}

void check_rewritten(const ClassFile *file, const MethodOrder *orders, const Writer *rewritten)
{
    /* The writer's spare room would hide a read past the end. */
    g_autofree uint8_t *bytes = g_memdup2(rewritten->bytes, rewritten->size);
    CLEARED_BY(class_file_clear) ClassFile new;
    Refusal refusal = class_file_read(&new, bytes, rewritten->size);
    g_assert(refusal == REFUSAL_NONE);
    g_assert(new.version == file->version);
    g_assert(new.access == file->access);
    g_assert(new.method_count == file->method_count);
    check_names(file, &new);
    for (size_t i = 0; i < file->method_count; i++)
        check_method((Pair){file, &new, &file->methods[i], &new.methods[i], .order = &orders[i]});
}

/* A guard reads the first parameter of an instance method. */
static bool can_be_guarded(const Method *method)
{
    Name parameters = descriptor_parameters(method->descriptor);
    return !(method->access & ACCESS_STATIC) && name_starts_with(parameters, "L");
}

/* Neighbours get different orders, and over all turns each method gets every one. */
static void check_turn(const ClassFile *file, unsigned turn)
{
    g_autofree MethodOrder *orders = g_new0(MethodOrder, file->method_count + 1U);
    bool has_guards = false;
    for (unsigned i = 0; i < file->method_count; i++) {
        bool is_guarded = can_be_guarded(&file->methods[i]);
        orders[i] = (MethodOrder){i, (turn + i) % TREATMENTS, .guard = is_guarded ? turn / TREATMENTS : GUARD_NONE};
        has_guards |= is_guarded;
    }
    if (turn >= TREATMENTS && !has_guards)
        return;
    CLEARED_BY(writer_clear) Writer out = {0};
    Refusal refusal = class_rewrite(file, orders, &out);
    g_assert(refusal == REFUSAL_NONE || refusal == REFUSAL_FULL_POOL || refusal == REFUSAL_NO_MEMORY);
    if (!refusal)
        check_rewritten(file, orders, &out);
    for (unsigned i = 0; i < file->method_count; i++)
        free(orders[i].anchors);
}

/* The blocks tile the code, and every word belongs to one of them. */
static void check_plan(const ClassFile *file, const Method *method)
{
    CLEARED_BY(plan_clear) Plan plan;
    if (plan_make(&plan, file, method))
        return;
    uint32_t end = 0;
    int32_t words = 0;
    for (const PlannedBlock *block = plan.blocks; block < plan.blocks + plan.block_count; block++) {
        g_assert(block->offset == end && block->offset <= block->probe_offset &&
                 block->probe_offset <= block->last_offset);
        end = skip_instructions(method, block->last_offset, 1);
        g_assert(block->end == end && (block->count_word == NO_WORD) == (block->probe == PROBE_NONE));
        g_assert(block->count_word == NO_WORD || block->count_word == words);
        words += block->count_word != NO_WORD;
        g_assert(block->callee_word == NO_WORD || block->callee_word == words);
        words += block->callee_word != NO_WORD;
    }
    g_assert(end == method->code.left && (uint32_t)words == plan.word_count);
}

static void check_listing(const ClassFile *file, const Method *method)
{
    g_autofree uint16_t *lines = g_new(uint16_t, method->code.left);
    code_tables_read_lines(file, method, lines);
    EACH_BYTECODE (bytecode, method->code, 0) {
        g_autofree char *text = bytecode_format(&bytecode, NULL);
        g_assert(g_str_has_prefix(text, opcodes[bytecode.opcode].name));
    }
}

Refusal check_class(const uint8_t *bytes, size_t size)
{
    CLEARED_BY(class_file_clear) ClassFile file;
    Refusal refusal = class_file_read(&file, bytes, size);
    if (refusal)
        return refusal;
    for (const Method *method = file.methods; method < file.methods + file.method_count; method++) {
        if (method_has_code(method)) {
            check_plan(&file, method);
            check_listing(&file, method);
        }
    }
    for (unsigned turn = 0; turn < TREATMENTS * GUARDS; turn++)
        check_turn(&file, turn);
    return REFUSAL_NONE;
}

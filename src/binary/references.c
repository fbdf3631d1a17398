#include "binary/references.h"

#include "arch/x86_64/reference_scan.h"
#include "base/scoped.h"
#include "binary/module_private.h"

enum {
    SLICE_BYTES = 1 << 18,
    BUCKET_BYTES = 1 << 12,
    SLICE_OVERLAP_BYTES = 6,
    FROM_DATA = 0
};

typedef struct {
    uint64_t target;
    uint64_t source; /* or FROM_DATA */
} Candidate;

struct References {
    Module *module;
    Range code;
    uint8_t *is_entry; /* a bit for each byte of code */
    GArray **buckets;  /* of Candidate, by target */
    size_t segment;    /* where the scan has got to */
    uint64_t offset;
    const Function *scanned; /* the function that the scan is in */
};

static size_t bucket_count(const References *references)
{
    return range_size(references->code) / BUCKET_BYTES + 1;
}

static Range span_of_code(const Module *module)
{
    size_t count;
    const Segment *segments = module_segments(module, &count);
    Range code = {0};
    for (size_t i = 0; i < count; i++)
        if (segments[i].executable)
            code = (Range){code.end ? MIN(code.start, segments[i].addrs.start) : segments[i].addrs.start,
                           MAX(code.end, segments[i].addrs.end)};
    /* No reference reaches further than this. */
    code.end = code.start + MIN(range_size(code), INT32_MAX);
    return code;
}

References *references_new(Module *module)
{
    References *references = g_new(References, 1);
    *references = (References){.module = module, .code = span_of_code(module)};
    references->buckets = g_new0(GArray *, bucket_count(references));
    references->is_entry = g_malloc0(range_size(references->code) / CHAR_BIT + 1);
    size_t count;
    const Function *functions = module_functions(module, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = function_entry(&functions[i]) - references->code.start;
        if (offset < range_size(references->code))
            references->is_entry[offset / CHAR_BIT] |= 1U << offset % CHAR_BIT;
    }
    return references;
}

void references_free(References *references)
{
    for (size_t i = 0; i < bucket_count(references); i++)
        if (references->buckets[i])
            g_array_unref(references->buckets[i]);
    g_free(references->buckets);
    g_free(references->is_entry);
    g_free(references);
}

static bool is_entry(const References *references, uint64_t addr)
{
    uint64_t offset = addr - references->code.start;
    return references->is_entry[offset / CHAR_BIT] & 1U << offset % CHAR_BIT;
}

static void add_candidate(References *references, uint64_t source, uint64_t target)
{
    GArray **bucket = &references->buckets[(target - references->code.start) / BUCKET_BYTES];
    if (!*bucket)
        *bucket = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_array_append_vals(*bucket, &(Candidate){target, source}, 1);
}

static void consider_reference(uint64_t source, uint64_t target, void *data)
{
    References *references = data;
    if (is_entry(references, target))
        return;
    if (!references->scanned || !function_holds(references->scanned, source))
        references->scanned = module_function_at(references->module, source);
    if (!references->scanned || !function_holds(references->scanned, target))
        add_candidate(references, source, target);
}

/* This covers relocations too: their addends are words in a loaded segment. */
static void scan_words(References *references, const uint8_t *bytes, size_t size, uint64_t addr)
{
    for (size_t at = -addr % sizeof(uint64_t); at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (range_holds(references->code, word) && !is_entry(references, word))
            add_candidate(references, FROM_DATA, word);
    }
}

bool references_scan_some(References *references)
{
    size_t count;
    const Segment *segments = module_segments(references->module, &count);
    if (references->segment == count)
        return true;
    const Segment *segment = &segments[references->segment];
    size_t left = range_size(segment->addrs) - references->offset;
    size_t size = MIN(left, SLICE_BYTES + sizeof(uint64_t) + SLICE_OVERLAP_BYTES);
    g_autofree uint8_t *bytes = module_copy_bytes(references->module, segment->bytes + references->offset, size);
    uint64_t addr = segment->addrs.start + references->offset;
    scan_words(references, bytes, size, addr);
    if (segment->executable)
        instruction_scan_references(bytes, size, addr, references->code.start, references->code.end, consider_reference,
                                    references);
    references->offset = size == left ? 0 : references->offset + SLICE_BYTES;
    references->segment += size == left;
    return references->segment == count;
}

typedef struct {
    Module *module;
    const Function *function;
    Range range;
    GArray *found;
    uint64_t decoded_addr; /* the start of the last instruction that was looked for */
} Query;

/* Decodes from the start of the function around the address. False if that tells nothing.
 * A vast function can hold thousands of candidates, which come in order, so each goes on from the one before. */
static bool instruction_around(Query *query, uint64_t addr, Instruction *instruction)
{
    const Function *function = module_function_at(query->module, addr);
    if (!function)
        return false;
    uint64_t at = function->parts[range_holds(function->parts[0], addr) ? 0 : 1].start;
    if (query->decoded_addr > at && query->decoded_addr <= addr)
        at = query->decoded_addr;
    for (; at <= addr; at = instruction_end(instruction)) {
        query->decoded_addr = at;
        if (!module_decode_at(query->module, at, instruction))
            return false;
    }
    return true;
}

static void check_candidate(uint64_t source, uint64_t target, void *data)
{
    Query *query = data;
    Range maybe = {target, target + REFERENCE_SLACK_BYTES + 1};
    if (!range_overlaps(query->range, maybe) || function_holds(query->function, source))
        return;
    Reference reference = {target, source == FROM_DATA ? REFERENCE_POINTER : REFERENCE_OTHER};
    Instruction instruction = {0};
    if (source != FROM_DATA && instruction_around(query, source, &instruction))
        reference = instruction.target ? (Reference){instruction.target, REFERENCE_BRANCH}
                                       : (Reference){instruction.pc_operand, REFERENCE_OTHER};
    if (range_holds(query->range, reference.target) && reference.target != function_entry(query->function))
        g_array_append_val(query->found, reference);
}

static void check_short_branches(Query *query)
{
    uint64_t start = query->range.start - MIN(query->range.start, SHORT_BRANCH_REACH_BYTES);
    size_t available = 0;
    const uint8_t *bytes = NULL;
    while (start <= query->range.start && !(bytes = module_bytes(query->module, start, &available)))
        start++;
    size_t size = MIN(available, query->range.end + SHORT_BRANCH_REACH_BYTES - start);
    if (bytes)
        instruction_scan_short_branches(bytes, size, start, check_candidate, query);
}

static int compare_sources(const void *a, const void *b)
{
    return COMPARE(((const Candidate *)a)->source, ((const Candidate *)b)->source);
}

void references_into(References *references, const Function *function, Range range, GArray *found)
{
    while (!references_scan_some(references)) {
    }
    Query query = {references->module, function, range, .found = found};
    uint64_t low = MAX(range.start, references->code.start + REFERENCE_SLACK_BYTES) - REFERENCE_SLACK_BYTES;
    size_t last = MIN((range.end - references->code.start) / BUCKET_BYTES, bucket_count(references) - 1);
    g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (size_t i = (low - references->code.start) / BUCKET_BYTES; i <= last; i++)
        if (references->buckets[i])
            g_array_append_vals(near, references->buckets[i]->data, references->buckets[i]->len);
    g_array_sort(near, compare_sources);
    EACH_ITEM (Candidate, candidate, near)
        check_candidate(candidate->source, candidate->target, &query);
    check_short_branches(&query);
}

#include "translate/runtime/code_map.h"

#include "base/kernel.h"
#include "translate/runtime/request.h"
#include "translate/runtime/table.h"

enum {
    MOST_MAPPINGS = 1 << 20 /* far more than the kernel allows by default */
};

static CodeMapping *mappings; /* by address */
static size_t mapping_count;
static Table routines;

/* The index of the first mapping that ends above the address. */
static size_t first_ending_above(uint64_t addr)
{
    size_t low = 0;
    for (size_t high = mapping_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (mappings[middle].end_addr <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert_mapping(size_t index, const CodeMapping *mapping)
{
    if (mapping_count == MOST_MAPPINGS)
        request_stop(STOP_NO_MEMORY, 0, NULL, 0);
    mappings = mappings ?: heap_take_pages(MOST_MAPPINGS * sizeof *mappings);
    for (size_t i = mapping_count++; i > index; i--)
        mappings[i] = mappings[i - 1];
    mappings[index] = *mapping;
}

static void remove_mapping(size_t index)
{
    mapping_count--;
    for (size_t i = index; i < mapping_count; i++)
        mappings[i] = mappings[i + 1];
}

/* Without sonde, any page that can be read is taken for generated code. */
static CodeMapping ask_for_mapping(Thread *thread, uint64_t addr)
{
    Request *request = request_begin(thread, REQUEST_MAPPING);
    request->addr = addr;
    if (store_ask(thread->request) && request->mapping.end_addr > addr)
        return request->mapping;
    STORE_HEADER->has_unnamed_code = true;
    uint64_t page_addr = addr - addr % KERNEL_PAGE_BYTES;
    return (CodeMapping){page_addr, page_addr + KERNEL_PAGE_BYTES,
                         .is_executable = program_can_read(page_addr, sizeof(uint64_t)), .is_volatile = true};
}

static const CodeMapping *find_mapping(Thread *thread, uint64_t addr)
{
    size_t index = first_ending_above(addr);
    if (index < mapping_count && mappings[index].start_addr <= addr)
        return &mappings[index];
    CodeMapping mapping = ask_for_mapping(thread, addr);
    if (!mapping.is_executable)
        return NULL;
    if (addr > INT64_MAX)
        request_stop(STOP_UNREADABLE_CODE, addr, NULL, 0);
    /* The kernel may have merged it with neighbours that are known already. */
    if (index > 0)
        mapping.start_addr = MAX(mapping.start_addr, mappings[index - 1].end_addr);
    if (index < mapping_count)
        mapping.end_addr = MIN(mapping.end_addr, mappings[index].start_addr);
    insert_mapping(index, &mapping);
    return &mappings[index];
}

static bool is_same_routine(uint32_t ref, const void *key)
{
    const Routine *known = heap_pointer(ref);
    const Routine *wanted = key;
    return known->module == wanted->module && known->function == wanted->function;
}

static Routine *intern_routine(const Routine *wanted)
{
    uint32_t hash = hash_of(wanted->module, wanted->function);
    const TableEntry *entry = table_find(&routines, hash, is_same_routine, wanted);
    if (entry)
        return heap_pointer(entry->ref);
    Routine *routine = heap_take(sizeof *routine);
    *routine = *wanted;
    table_add(&routines, hash, heap_ref(routine));
    return routine;
}

static size_t count_pieces_up_to(const PieceTable *table, uint64_t module_addr)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->pieces[middle].start_addr <= module_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void place_in_module(const CodeMapping *mapping, uint64_t addr, CodePlace *place)
{
    const PieceTable *table = store_pointer(mapping->pieces);
    uint64_t module_addr = addr - mapping->bias;
    size_t next = count_pieces_up_to(table, module_addr);
    const CodePiece *piece = &table->pieces[next - (next > 0)];
    if (next > 0 && module_addr - piece->start_addr < piece->bytes) {
        place->routine =
            intern_routine(&(Routine){table->module, piece->function, piece->function_bytes, piece->is_plt, NULL});
        place->offset = (int32_t)(module_addr - piece->entry_addr);
        place->end_addr = MIN(place->end_addr, piece->start_addr + piece->bytes + mapping->bias);
        return;
    }
    place->routine = intern_routine(&(Routine){.module = table->module, .function = UNBOUNDED_CODE});
    place->offset = (int32_t)(module_addr & INT32_MAX);
    if (next < table->count)
        place->end_addr = MIN(place->end_addr, table->pieces[next].start_addr + mapping->bias);
}

bool code_map_find(Thread *thread, uint64_t addr, CodePlace *place)
{
    const CodeMapping *mapping = find_mapping(thread, addr);
    if (!mapping)
        return false;
    *place = (CodePlace){.end_addr = mapping->end_addr,
                         .mapping = {mapping->start_addr, mapping->end_addr},
                         .bias = mapping->bias,
                         .is_volatile = mapping->is_volatile};
    if (mapping->pieces) {
        place_in_module(mapping, addr, place);
    } else {
        place->routine = intern_routine(&(Routine){.module = GENERATED_CODE, .function = UNBOUNDED_CODE});
        place->offset = (int32_t)(addr & INT32_MAX);
    }
    return true;
}

void code_map_forget(Range addrs, bool spares_volatile, RangeVisitor *visit)
{
    for (size_t index = first_ending_above(addrs.start);
         index < mapping_count && mappings[index].start_addr < addrs.end;) {
        CodeMapping before = mappings[index];
        CodeMapping after = before;
        if (spares_volatile && before.is_volatile) {
            index++;
            continue;
        }
        Range gone = {before.start_addr, before.end_addr};
        if (before.is_volatile)
            gone = (Range){MAX(gone.start, addrs.start), MIN(gone.end, addrs.end)};
        visit(gone);
        remove_mapping(index);
        before.end_addr = gone.start;
        after.start_addr = gone.end;
        if (before.start_addr < before.end_addr)
            insert_mapping(index++, &before);
        if (after.start_addr < after.end_addr)
            insert_mapping(index++, &after);
    }
}

Range code_map_known_range(uint64_t addr)
{
    size_t index = first_ending_above(addr);
    bool is_known = index < mapping_count && mappings[index].start_addr <= addr;
    return is_known ? (Range){mappings[index].start_addr, mappings[index].end_addr} : (Range){0};
}

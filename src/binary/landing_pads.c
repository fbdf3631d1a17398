/* An unwind entry may point to an LSDA, whose table of call sites says where an exception resumes. GCC, Clang and
 * rustc all write the same layout. */
#include "base/scoped.h"
#include "binary/by_addr.h"
#include "binary/functions.h"
#include "binary/unwind.h"

#include <dwarf.h>

static bool read_lsda(const Module *module, const UnwindEntry *entry, GArray *calls)
{
    Reader lsda = module_reader(module, entry->lsda_addr);
    uint8_t base_encoding = (uint8_t)reader_unsigned(&lsda, 1);
    uint64_t base_addr = base_encoding == DW_EH_PE_omit ? entry->addrs.start : reader_pointer(&lsda, base_encoding);
    if (reader_unsigned(&lsda, 1) != DW_EH_PE_omit)
        reader_uleb(&lsda); /* where the table of types is */
    uint8_t encoding = (uint8_t)reader_unsigned(&lsda, 1);
    Reader sites = reader_take(&lsda, reader_uleb(&lsda));
    while (reader_has_more(&sites)) {
        uint64_t start = entry->addrs.start + reader_encoded(&sites, encoding);
        uint64_t end = start + reader_encoded(&sites, encoding);
        uint64_t pad_offset = reader_encoded(&sites, encoding);
        reader_uleb(&sites); /* the action */
        if (pad_offset != 0 && !sites.failed)
            g_array_append_vals(calls, &(GuardedCalls){{start, end}, base_addr + pad_offset}, 1);
    }
    return !sites.failed;
}

static bool read_part(Module *module, Range part, GArray *calls)
{
    GArray *entries = module_function_index(module)->unwind_entries;
    size_t first = MAX(by_addr_count_up_to(entries, part.start), 1) - 1;
    for (size_t i = first; i < entries->len && g_array_index(entries, UnwindEntry, i).addrs.start < part.end; i++) {
        const UnwindEntry *entry = &g_array_index(entries, UnwindEntry, i);
        if (!range_overlaps(entry->addrs, part))
            continue;
        if (entry->lsda_unreadable || (entry->lsda_addr && !read_lsda(module, entry, calls)))
            return false;
    }
    return true;
}

bool function_guarded_calls(const Function *function, GArray *calls)
{
    Module *module = function->module;
    return module_function_index(module)->unwind_entries_whole && read_part(module, function->parts[0], calls) &&
           read_part(module, function->parts[1], calls);
}

bool function_landing_pads(const Function *function, GArray *addrs)
{
    g_autoptr(GArray) guarded = g_array_new(FALSE, FALSE, sizeof(GuardedCalls));
    bool is_whole = function_guarded_calls(function, guarded);
    EACH_ITEM (GuardedCalls, calls, guarded)
        g_array_append_val(addrs, calls->pad_addr);
    return is_whole;
}

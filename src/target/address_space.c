#include "target/address_space.h"

#include "base/scoped.h"

#include <sys/sysmacros.h>

static void mapping_clear(void *mapping)
{
    module_free(((Mapping *)mapping)->module);
}

AddressSpace *address_space_new(void)
{
    AddressSpace *space = g_new(AddressSpace, 1);
    space->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_array_set_clear_func(space->mappings, mapping_clear);
    return space;
}

AddressSpace *address_space_copy(const AddressSpace *space)
{
    AddressSpace *copy = address_space_new();
    g_array_append_vals(copy->mappings, space->mappings->data, space->mappings->len);
    EACH_ITEM (Mapping, mapping, copy->mappings)
        module_hold(mapping->module);
    return copy;
}

void address_space_free(AddressSpace *space)
{
    g_array_unref(space->mappings);
    g_free(space);
}

/* The index of the first mapping that ends above the address. */
static guint first_ending_above(const AddressSpace *space, uint64_t addr)
{
    guint low = 0;
    guint high = space->mappings->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(space->mappings, Mapping, middle).addrs.end <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Mapping *address_space_find(const AddressSpace *space, uint64_t runtime_addr)
{
    guint index = first_ending_above(space, runtime_addr);
    const Mapping *mapping = index < space->mappings->len ? &g_array_index(space->mappings, Mapping, index) : NULL;
    return mapping && range_holds(mapping->addrs, runtime_addr) ? mapping : NULL;
}

uint64_t address_space_digest(const AddressSpace *space)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t digest = 0;
    EACH_ITEM (Mapping, mapping, space->mappings)
        digest =
            (((digest + mapping->addrs.start) * golden + mapping->addrs.end) * golden + (uintptr_t)mapping->module) *
            golden;
    return digest;
}

static void insert(AddressSpace *space, Mapping mapping, Range addrs)
{
    mapping.addrs = addrs;
    if (addrs.start >= addrs.end)
        return;
    module_hold(mapping.module);
    g_array_insert_val(space->mappings, first_ending_above(space, addrs.start), mapping);
}

static void unmap(AddressSpace *space, Range addrs)
{
    for (guint index; (index = first_ending_above(space, addrs.start)) < space->mappings->len;) {
        Mapping old = g_array_index(space->mappings, Mapping, index);
        if (!range_overlaps(old.addrs, addrs))
            break;
        g_array_remove_index(space->mappings, index);
        insert(space, old, (Range){old.addrs.start, addrs.start});
        insert(space, old, (Range){addrs.end, old.addrs.end});
    }
}

void address_space_map(AddressSpace *space, ModuleCache *modules, pid_t pid, const MapEntry *entry)
{
    Mapping mapping = {.is_patchable = !entry->is_writable && !entry->is_shared};
    Module *module = module_cache_get(modules, pid, &entry->file);
    uint64_t module_addr;
    if (module && module_addr_of_code_offset(module, entry->file_offset, &module_addr)) {
        mapping.module = module;
        mapping.bias = entry->addrs.start - module_addr;
    }
    unmap(space, entry->addrs);
    insert(space, mapping, entry->addrs);
}

bool map_entry_parse(char **text, MapEntry *entry)
{
    /* start-end rwxp offset major:minor inode path */
    char *at = strsep(text, "\n");
    if (!at || !*at)
        return false;
    entry->addrs.start = strtoull(at, &at, 16);
    entry->addrs.end = strtoull(at + 1, &at, 16);
    entry->is_writable = at[2] == 'w';
    entry->is_executable = at[3] == 'x';
    entry->is_shared = at[4] == 's';
    entry->file_offset = strtoull(at + 5, &at, 16);
    unsigned long device_major = strtoul(at, &at, 16);
    entry->file.device = makedev(device_major, strtoul(at + 1, &at, 16));
    entry->file.inode = strtoull(at, &at, 10);
    entry->file.path = at + strspn(at, " ");
    return true;
}

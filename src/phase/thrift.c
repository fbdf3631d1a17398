#include "phase/thrift.h"

#include "base/scoped.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

enum {
    MOST_UNUSED_MODULES = 64,
    ROOMY_KILOBYTES = 25 << 10,
    GROWTH_KILOBYTES = 2 << 10,
};

static uint64_t resident_kilobytes(void)
{
    g_autofree char *status = procfs_read(getpid(), getpid(), "status");
    return procfs_status_number(status, "VmRSS", 10);
}

static unsigned count_unused(ModuleCache *modules)
{
    unsigned count = g_hash_table_size(module_cache_failures(modules));
    EACH_POINTER (Module, module, module_cache_modules(modules))
        count += !module_is_held(module);
    return count;
}

static void sweep_modules(const Thrift *thrift)
{
    namer_forget(thrift->namer);
    module_cache_sweep(thrift->modules);
}

/* Libcurl brings thirty libraries, and most of what is mapped of them ran only as they were loaded. */
static int shed_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, G_GNUC_UNUSED void *data)
{
    uint64_t page_mask = (uint64_t)getpagesize() - 1;
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
         segment++) {
        uint64_t start = (library->dlpi_addr + segment->p_vaddr + page_mask) & ~page_mask;
        uint64_t end = (library->dlpi_addr + segment->p_vaddr + segment->p_filesz) & ~page_mask;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
            madvise((void *)start, end - start, MADV_DONTNEED);
    }
    return 0;
}

/* What is cheapest to get back goes first. What did not go is not tried again until there is more. */
void thrift_tidy(Thrift *thrift)
{
    if (count_unused(thrift->modules) > MOST_UNUSED_MODULES)
        sweep_modules(thrift);
    if (resident_kilobytes() <= MAX(ROOMY_KILOBYTES, thrift->tidied_kilobytes + GROWTH_KILOBYTES))
        return;
    if (!thrift->tidied_kilobytes)
        dl_iterate_phdr(shed_library, NULL);
    EACH_POINTER (Module, module, module_cache_modules(thrift->modules))
        module_shed_pages(module);
    malloc_trim(0);
    if (resident_kilobytes() > ROOMY_KILOBYTES) {
        sweep_modules(thrift);
        EACH_POINTER (Module, module, module_cache_modules(thrift->modules))
            module_shed_rules(module);
        malloc_trim(0);
    }
    thrift->tidied_kilobytes = resident_kilobytes();
}

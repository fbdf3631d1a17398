#include "probe/family.h"

#include "base/scoped.h"
#include "probe/remains.h"
#include "target/injection.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    LOWEST_ARENA_ADDR = 1 << 20, /* a null pointer with an offset must still fault */
    REACH_BYTES = INT32_MAX - (1 << 24),
    TRAMPOLINE_ALIGNMENT = 64,
};

static pid_t any_stopped_thread(const Hold *hold)
{
    EACH_POINTER (Tracee, tracee, hold->tracees)
        if (tracee->state == TRACEE_STOPPED)
            return tracee->thread.tid;
    return hold->process->pid;
}

/* We size the file ourselves: a limit on the size of files would send the target a signal. */
static Region *share_region(const Hold *hold, uint64_t their_fd, GError **error)
{
    g_autofree char *name = g_strdup_printf("fd/%d", (int)their_fd);
    scoped_fd fd = procfs_open(hold->process->pid, any_stopped_thread(hold), name, O_RDWR);
    void *region = fd >= 0 && ftruncate(fd, sizeof(Region)) == 0
                       ? mmap(NULL, sizeof(Region), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (region == MAP_FAILED)
        fail_errno(error, "its memory can't be shared with sonde");
    return region == MAP_FAILED ? NULL : region;
}

static bool map_memory(Family *family, Hold *hold, GError **error)
{
    const Syscall calls[] = {
        {SYS_memfd_create, {SYSCALL_ARG_TEXT, MFD_CLOEXEC}, .keep = true},
        {SYS_mmap, {0, sizeof(Region), PROT_READ | PROT_WRITE, MAP_SHARED, SYSCALL_ARG_KEPT}, .keep = false},
        {SYS_close, {SYSCALL_ARG_KEPT}, .keep = false},
        {SYS_mmap, {0, sizeof(SlotTable), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS}, .keep = true},
        {SYS_madvise, {SYSCALL_ARG_KEPT, sizeof(SlotTable), MADV_WIPEONFORK}, .keep = false},
    };
    g_autoptr(Injection) injection = injection_begin(hold, calls, G_N_ELEMENTS(calls), error);
    uint64_t their_fd;
    /* The table's address goes straight into the region, where a later sonde looks for it. */
    return injection && injection_step(injection, &their_fd, error) &&
           (family->region = share_region(hold, their_fd, error)) &&
           injection_step(injection, &family->region_addr, error) && injection_step(injection, NULL, error) &&
           injection_step(injection, &family->table_addr, error) && (family->region->table_addr = family->table_addr) &&
           injection_step(injection, NULL, error);
}

/* Probes find a thread's slot through its thread pointer, which a new program lacks until libc has made one. */
static bool give_thread_pointers(const Family *family, const Hold *hold, GError **error)
{
    EACH_POINTER (Tracee, tracee, hold->tracees) {
        CpuState cpu = tracee->cpu;
        uint64_t word;
        if (tracee->state != TRACEE_STOPPED ||
            process_read(hold->process, cpu_thread_pointer(&cpu), &word, sizeof word))
            continue;
        if (cpu_thread_pointer(&cpu))
            return fail(error, SONDE_ERROR_DECLINED, "it uses the thread pointer for something else");
        cpu_set_thread_pointer(&cpu, family->table_addr + offsetof(SlotTable, early_pointer));
        if (!tracee_set_cpu(tracee, &cpu, error))
            return false;
    }
    return true;
}

static void arena_free(void *data)
{
    Arena *arena = data;
    g_bytes_unref(arena->runtime_code);
    g_array_unref(arena->runtime_marks);
    g_free(arena);
}

static void fitting_free(void *data)
{
    trampoline_free(((Fitting *)data)->trampoline);
    g_free(data);
}

Family *family_found(Hold *hold, GError **error)
{
    Family *family = g_new(Family, 1);
    *family = (Family){
        .arenas = g_ptr_array_new_with_free_func(arena_free),
        .fittings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    if (!map_memory(family, hold, error) || !give_thread_pointers(family, hold, error)) {
        family_free(family);
        return NULL;
    }
    family->region->token = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    family->counters = counters_new(family->region);
    return family;
}

void family_free(Family *family)
{
    g_clear_pointer(&family->doorbell, doorbell_free);
    g_clear_pointer(&family->counters, counters_free);
    if (family->region)
        munmap(family->region, sizeof(Region));
    g_hash_table_unref(family->fittings);
    g_ptr_array_unref(family->arenas);
    g_free(family);
}

bool family_includes(const Family *family, const Process *process)
{
    return process_holds_bytes(process, family->region_addr + offsetof(Region, token), &family->region->token,
                               sizeof family->region->token);
}

void family_note_slots(Family *family, const Process *member)
{
    g_autofree SlotTable *table = g_new(SlotTable, 1);
    if (!process_read(member, family->table_addr, table, sizeof *table))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(table->entries); i++) {
        uint64_t slot = (table->entries[i].slot_addr - family->region_addr - offsetof(Region, slots)) / sizeof(Slot);
        if (slot < SLOT_COUNT)
            family->slot_pids[slot] = member->pid;
    }
}

static bool is_within_reach(Range a, Range b)
{
    return MAX(a.end, b.end) - MIN(a.start, b.start) <= REACH_BYTES;
}

bool arena_reaches(const Arena *arena, Range addrs)
{
    return is_within_reach(arena->addrs, addrs);
}

bool arena_is_in(const Arena *arena, const Process *process)
{
    return process_holds_bytes(process, arena->addrs.start, g_bytes_get_data(arena->runtime_code, NULL),
                               g_bytes_get_size(arena->runtime_code));
}

static int compare_highest_first(const void *a, const void *b)
{
    return COMPARE(((const Range *)b)->end, ((const Range *)a)->end);
}

/* The nearest gap below. Above a program lies the room that its heap grows into, and above libraries the stack's. */
static bool find_gap(const Family *family, const Process *process, Range near, Range *gap)
{
    g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(Range));
    g_autofree char *maps = process_read_file(process, "maps");
    MapEntry entry;
    for (char *rest = maps; map_entry_parse(&rest, &entry);)
        g_array_append_val(taken, entry.addrs);
    EACH_POINTER (Arena, arena, family->arenas)
        g_array_append_val(taken, arena->addrs);
    g_array_sort(taken, compare_highest_first);

    uint64_t end = near.start / ARENA_BYTES * ARENA_BYTES;
    EACH_ITEM (Range, range, taken)
        if (end >= ARENA_BYTES && range_overlaps(*range, (Range){end - ARENA_BYTES, end}))
            end = range->start / ARENA_BYTES * ARENA_BYTES;
    *gap = (Range){end - ARENA_BYTES, end};
    return end >= LOWEST_ARENA_ADDR + ARENA_BYTES && is_within_reach(*gap, near);
}

static bool map_arena(Hold *hold, Range addrs, GError **error)
{
    const Syscall call = {
        .number = SYS_mmap,
        .args = {addrs.start, ARENA_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE},
    };
    g_autoptr(Injection) injection = injection_begin(hold, &call, 1, error);
    uint64_t addr;
    return injection && injection_step(injection, &addr, error) &&
           (addr == addrs.start || fail(error, SONDE_ERROR_DECLINED, "probes need Linux 4.17 or later"));
}

static void arena_take_up_to(Arena *arena, uint64_t end_addr)
{
    arena->free_addr = (end_addr + TRAMPOLINE_ALIGNMENT - 1) / TRAMPOLINE_ALIGNMENT * TRAMPOLINE_ALIGNMENT;
}

Arena *family_add_arena(Family *family, Hold *hold, Range near, GError **error)
{
    Range addrs;
    if (!find_gap(family, hold->process, near, &addrs)) {
        fail(error, SONDE_ERROR_DECLINED, "there is no free memory within a jump's reach of it");
        return NULL;
    }
    family->region->new_arena_addr = addrs.start;
    if (!map_arena(hold, addrs, error)) {
        family->region->new_arena_addr = 0;
        return NULL;
    }
    g_autoptr(Emitter) code = emitter_new(addrs.start);
    emitter_set_origin(code, 0, true);
    remains_emit_arena_label(code, family->region_addr);
    Arena *arena = g_new(Arena, 1);
    *arena = (Arena){.addrs = addrs, .runtime = emit_probe_runtime(code, family->table_addr, family->region_addr)};
    arena_take_up_to(arena, emitter_addr(code));
    arena->runtime_marks = g_array_copy((GArray *)emitter_marks(code));
    arena->runtime_code = emitter_finish(code);
    g_ptr_array_add(family->arenas, arena);
    return process_write_bytes(hold->process, addrs.start, arena->runtime_code, error) ? arena : NULL;
}

const GPtrArray *family_fittings(Family *family, const Probe *probe)
{
    GPtrArray *fittings = g_hash_table_lookup(family->fittings, probe);
    if (!fittings) {
        fittings = g_ptr_array_new_with_free_func(fitting_free);
        g_hash_table_insert(family->fittings, (void *)probe, fittings);
    }
    return fittings;
}

Fitting *family_add_fitting(Family *family, Arena *arena, Probe *probe, uint64_t bias)
{
    g_autoptr(Trampoline) trampoline =
        trampoline_build(probe->plan, probe->job, &arena->runtime, bias, arena->free_addr);
    g_autoptr(GBytes) record = trampoline ? remains_record_of(trampoline) : NULL;
    if (!record)
        return NULL;
    uint64_t record_addr = (trampoline->addrs.end + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
    if (record_addr + g_bytes_get_size(record) > arena->addrs.end)
        return NULL;
    arena_take_up_to(arena, record_addr + g_bytes_get_size(record));
    Fitting *fitting = g_new(Fitting, 1);
    *fitting = (Fitting){probe, bias, arena, g_steal_pointer(&trampoline), record_addr};
    g_ptr_array_add((GPtrArray *)family_fittings(family, probe), fitting);
    return fitting;
}

bool fitting_write(const Fitting *fitting, const Process *process, GError **error)
{
    g_autoptr(GBytes) record = remains_record_of(fitting->trampoline);
    return process_write_bytes(process, fitting->trampoline->addrs.start, fitting->trampoline->code, error) &&
           process_write_bytes(process, fitting->record_addr, record, error);
}

#include "probe/remains.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "probe/surgery.h"
#include "target/spare_code.h"

#include <linux/futex.h>

#define REGION_PATH "/memfd:" SPARE_CODE_SIGNATURE " (deleted)"
#define ARENA_MAGIC UINT64_C(0x313a6165646e6f73)  /* "sondea:1" */
#define RECORD_MAGIC UINT64_C(0x313a7265646e6f73) /* "sonder:1" */

/* Patches must come out, even if that means waiting for a thread in the kernel. Idle memory can stay if need be. */
#define PATIENCE_FOR_PATCHES_NS (5 * SECONDS)
#define PATIENCE_FOR_MEMORY_NS (300 * MILLISECONDS)
#define PATIENCE_FOR_TRANSFERS_NS (10 * MILLISECONDS)
#define FIRST_RETRY_NS (500 * MICROSECONDS)

enum {
    RETRY_DUTY_DIVISOR = 20,
    SEARCH_PIECE_BYTES = 1 << 16,
};

typedef struct {
    uint64_t magic;
    uint64_t region_addr;
} ArenaLabel;

/* Followed by that many of Patch, and then of Move. */
typedef struct {
    uint64_t magic;
    uint32_t patch_count;
    uint32_t move_count;
} RecordHeader;

typedef struct {
    Process *process;
    GPtrArray *trampolines; /* with only their patches and the moves out */
    GArray *arenas;         /* of Range */
    GArray *data;           /* of Range: each slot table, and then its region */
    uint64_t new_arena_addr;
    bool has_live_owner;
    bool is_only_finish; /* all is out but the code that finishes transfers */
    int64_t retry_ns;
    GError *failure;
} Remains;

void remains_emit_arena_label(Emitter *code, uint64_t region_addr)
{
    emit_bytes(code, &(ArenaLabel){ARENA_MAGIC, region_addr}, sizeof(ArenaLabel));
}

GBytes *remains_record_of(const Trampoline *trampoline)
{
    RecordHeader header = {RECORD_MAGIC, trampoline->patches->len, trampoline->moves_out->len};
    GByteArray *record = g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, sizeof header);
    g_byte_array_append(record, (const guint8 *)trampoline->patches->data, header.patch_count * sizeof(Patch));
    g_byte_array_append(record, (const guint8 *)trampoline->moves_out->data, header.move_count * sizeof(Move));
    return g_byte_array_free_to_bytes(record);
}

static GArray *read_array(const Process *process, uint64_t addr, guint count, guint item_bytes)
{
    GArray *items = g_array_set_size(g_array_new(FALSE, TRUE, item_bytes), MIN(count, ARENA_BYTES / item_bytes));
    process_read(process, addr, items->data, (size_t)items->len * item_bytes);
    return items;
}

static void read_record(const Remains *remains, uint64_t addr)
{
    RecordHeader header = {0};
    process_read(remains->process, addr, &header, sizeof header);
    uint64_t patches_addr = addr + sizeof header;
    Trampoline *trampoline = g_new0(Trampoline, 1);
    trampoline->patches = read_array(remains->process, patches_addr, header.patch_count, sizeof(Patch));
    trampoline->moves_out = read_array(remains->process, patches_addr + header.patch_count * sizeof(Patch),
                                       header.move_count, sizeof(Move));
    g_ptr_array_add(remains->trampolines, trampoline);
}

/* A forked child has only some of its family's trampolines, so there may be gaps between them. */
static void read_records(const Remains *remains, Range arena)
{
    g_autofree uint64_t *words = g_malloc(SEARCH_PIECE_BYTES);
    for (uint64_t addr = arena.start; addr < arena.end; addr += SEARCH_PIECE_BYTES)
        if (process_read(remains->process, addr, words, SEARCH_PIECE_BYTES))
            for (size_t i = 0; i < SEARCH_PIECE_BYTES / sizeof *words; i++)
                if (words[i] == RECORD_MAGIC)
                    read_record(remains, addr + i * sizeof *words);
}

static bool is_owned(const Process *process, uint64_t region_addr)
{
    uint32_t owner;
    return process_read(process, region_addr + offsetof(Region, gate.owner), &owner, sizeof owner) &&
           owner & FUTEX_TID_MASK;
}

static void note_region(Remains *remains, Range region)
{
    if (is_owned(remains->process, region.start)) {
        remains->has_live_owner = true;
        return;
    }
    process_read(remains->process, region.start + offsetof(Region, new_arena_addr), &remains->new_arena_addr,
                 sizeof remains->new_arena_addr);
    uint64_t table_addr = 0;
    process_read(remains->process, region.start + offsetof(Region, table_addr), &table_addr, sizeof table_addr);
    if (table_addr)
        g_array_append_vals(remains->data, &(Range){table_addr, table_addr + sizeof(SlotTable)}, 1);
    g_array_append_val(remains->data, region);
}

static bool is_abandoned_arena(const Remains *remains, uint64_t addr)
{
    ArenaLabel label;
    if (!process_read(remains->process, addr, &label, sizeof label))
        return false;
    return label.magic == ARENA_MAGIC ? !is_owned(remains->process, label.region_addr)
                                      : label.magic == 0 && addr == remains->new_arena_addr;
}

/* The kernel joins arenas that lie side by side into one mapping. */
static void note_arenas(const Remains *remains, Range mapped)
{
    for (uint64_t addr = (mapped.start + ARENA_BYTES - 1) / ARENA_BYTES * ARENA_BYTES; addr + ARENA_BYTES <= mapped.end;
         addr += ARENA_BYTES)
        if (is_abandoned_arena(remains, addr))
            g_array_append_vals(remains->arenas, &(Range){addr, addr + ARENA_BYTES}, 1);
}

static void remains_free(void *data)
{
    Remains *remains = data;
    process_unref(remains->process);
    g_ptr_array_unref(remains->trampolines);
    g_array_unref(remains->arenas);
    g_array_unref(remains->data);
    g_clear_error(&remains->failure);
    g_free(remains);
}

/* Arenas go before their region, so without a region there is none. */
static Remains *remains_find(Process *process)
{
    Remains *remains = g_new(Remains, 1);
    *remains = (Remains){process_ref(process), g_ptr_array_new_with_free_func((GDestroyNotify)trampoline_free),
                         g_array_new(FALSE, FALSE, sizeof(Range)), .data = g_array_new(FALSE, FALSE, sizeof(Range))};
    g_autofree char *maps = process_read_file(process, "maps");
    g_autoptr(GArray) anonymous_code = g_array_new(FALSE, FALSE, sizeof(Range));
    MapEntry entry;
    for (char *rest = maps && strstr(maps, REGION_PATH) ? maps : NULL; map_entry_parse(&rest, &entry);) {
        if (g_str_equal(entry.file.path, REGION_PATH))
            note_region(remains, entry.addrs);
        else if (entry.is_executable && !entry.is_writable && !*entry.file.path)
            g_array_append_val(anonymous_code, entry.addrs);
    }
    EACH_ITEM (Range, mapped, anonymous_code)
        note_arenas(remains, *mapped);
    EACH_ITEM (Range, arena, remains->arenas)
        read_records(remains, *arena);
    return remains;
}

bool remains_check_abandoned(const Target *target, GError **error)
{
    EACH_POINTER (Process, process, target_processes(target)) {
        Remains *remains = remains_find(process);
        bool has_live_owner = remains->has_live_owner;
        remains_free(remains);
        if (has_live_owner)
            return fail(error, SONDE_ERROR_BUSY,
                        "another sonde, inside or outside this container, has probes in process %d; end that first",
                        process->pid);
    }
    return true;
}

static bool remove_patches(const Remains *remains, Hold *hold, GError **error)
{
    GPtrArray *trampolines = remains->trampolines;
    for (guint i = trampolines->len; i-- > 0; g_ptr_array_remove_index(trampolines, i))
        if (!surgery_remove(hold, g_ptr_array_index(trampolines, i), error))
            return false;
    return true;
}

static bool remove_memory(const Remains *remains, Hold *hold, GError **error)
{
    EACH_ITEM (Range, arena, remains->arenas)
        if (hold_may_run(hold, *arena))
            return fail(error, SONDE_ERROR_BUSY, "a thread is still in a probe's code");
    return surgery_unmap(hold, remains->arenas, error) && surgery_unmap(hold, remains->data, error);
}

static bool remove_all(Remains *remains, Hold *hold, GError **error)
{
    if (!remains->is_only_finish && !(remove_patches(remains, hold, error) && remove_memory(remains, hold, error)))
        return false;
    if (remains->has_live_owner)
        return true;
    remains->is_only_finish = spare_code_restore_injection(hold, error);
    return remains->is_only_finish && spare_code_restore_finish(hold, error);
}

/* Returns whether there is nothing more to try. */
static bool try_removal(Remains *remains, Tracer *tracer, int64_t first_try_ns)
{
    int64_t started_ns = clock_now_ns();
    g_clear_error(&remains->failure);
    g_autoptr(Hold) hold = hold_begin(tracer, remains->process, NULL, &remains->failure);
    if (hold && remove_all(remains, hold, &remains->failure))
        return true;
    if (!process_check_alive(remains->process))
        g_clear_error(&remains->failure);
    int64_t now_ns = clock_now_ns();
    remains->retry_ns = now_ns + MAX(FIRST_RETRY_NS, (now_ns - started_ns) * RETRY_DUTY_DIVISOR);
    int64_t patience_ns = remains->trampolines->len > 0 ? PATIENCE_FOR_PATCHES_NS
                          : remains->is_only_finish     ? PATIENCE_FOR_TRANSFERS_NS
                                                        : PATIENCE_FOR_MEMORY_NS;
    return !error_is(remains->failure, SONDE_ERROR_BUSY) || remains->retry_ns - first_try_ns > patience_ns;
}

static void tell(const Remains *remains, RemainsListener *listener, void *data)
{
    const char *left = remains->trampolines->len > 0 ? "probes stay in it, and only count, until the next attach"
                       : remains->is_only_finish     ? "a few bytes of sonde's stay in the padding after its code"
                                                     : "some unused memory or code stays until the next attach";
    g_autofree char *failure = remains->failure ? g_strdup_printf("%s: %s", left, remains->failure->message) : NULL;
    listener(remains->process, failure, data);
}

/* The code that finishes transfers does no harm, so it alone is no reason to stop a process that we have left running.
 */
static bool uses_spare_code(Process *process)
{
    return spare_code_holds_injection(process) || (process->has_finished_transfers && spare_code_holds_finish(process));
}

/* Returns whether there were any. A child that runs in its parent's memory is cleaned with its parent. */
static bool find_new_remains(const Target *target, GHashTable *known, GPtrArray *pending)
{
    guint before = pending->len;
    EACH_POINTER (Process, process, target_processes(target)) {
        if (!g_hash_table_add(known, process_ref(process)))
            continue;
        const Process *parent = process->is_unexecuted_fork ? target_find_process(target, process->parent) : NULL;
        Remains *remains = remains_find(process);
        bool has_any = remains->data->len > 0 || (!remains->has_live_owner && uses_spare_code(process));
        if (has_any && !(parent && spare_code_is_shared(process, parent)))
            g_ptr_array_add(pending, remains);
        else
            remains_free(remains);
    }
    return pending->len > before;
}

static void remove_pending(Tracer *tracer, GPtrArray *pending, RemainsListener *listener, void *data)
{
    for (int64_t first_try_ns = clock_now_ns(); pending->len > 0; g_usleep(FIRST_RETRY_NS / MICROSECONDS)) {
        tracer_service(tracer);
        for (guint i = pending->len; i-- > 0;) {
            Remains *remains = g_ptr_array_index(pending, i);
            if (clock_now_ns() < remains->retry_ns || !try_removal(remains, tracer, first_try_ns))
                continue;
            tell(remains, listener, data);
            g_ptr_array_remove_index(pending, i);
        }
    }
}

/* A process may fork until it is clean itself, so look again after each round. */
void remains_remove(Target *target, RemainsListener *listener, void *data)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)process_unref, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(remains_free);
    for (target_survey_now(target); find_new_remains(target, known, pending); target_survey_now(target))
        remove_pending(target_tracer(target), pending, listener, data);
}

#include "sample/perf_images.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

typedef struct {
    AddressSpace *space;
    Process *process; /* for its detours; NULL until a survey has seen it */
    unsigned threads;
    unsigned losses_mended;
} Image;

struct PerfImages {
    Target *target;
    GHashTable *by_pid;
    unsigned losses; /* how often the kernel has dropped records, which may have told of new code */
};

static void image_free(void *data)
{
    Image *image = data;
    address_space_free(image->space);
    g_clear_pointer(&image->process, process_unref);
    g_free(image);
}

PerfImages *perf_images_new(Target *target)
{
    PerfImages *images = g_new(PerfImages, 1);
    *images = (PerfImages){.target = target, .by_pid = g_hash_table_new_full(NULL, NULL, NULL, image_free)};
    return images;
}

void perf_images_free(PerfImages *images)
{
    g_hash_table_unref(images->by_pid);
    g_free(images);
}

static Image *begin_image(PerfImages *images, uint32_t pid, AddressSpace *space)
{
    Image *image = g_new(Image, 1);
    *image = (Image){.space = space, .threads = 1};
    g_hash_table_insert(images->by_pid, GUINT_TO_POINTER(pid), image);
    return image;
}

/* A process that was there before its events were has a map that no record tells of. */
static Image *image_of(PerfImages *images, uint32_t pid)
{
    Image *image = g_hash_table_lookup(images->by_pid, GUINT_TO_POINTER(pid));
    Process *process = image ? NULL : target_find_process(images->target, (pid_t)pid);
    if (!process)
        return image ?: begin_image(images, pid, address_space_new());
    process_refresh_map(process);
    image = begin_image(images, pid, address_space_copy(process->space));
    image->threads = process->threads->len;
    return image;
}

static void follow_map(PerfImages *images, const PerfMapRecord *record)
{
    MapEntry entry = {
        .addrs = {record->addr, record->addr + record->size},
        .file_offset = record->file_offset,
        .file = {record->path, record->inode, makedev(record->major, record->minor)},
        .is_executable = true,
        .is_writable = record->protection & PROT_WRITE,
        .is_shared = record->flags & MAP_SHARED,
    };
    address_space_map(image_of(images, record->pid)->space, target_modules(images->target), (pid_t)record->pid, &entry);
}

static void follow_fork(PerfImages *images, const PerfTaskRecord *record)
{
    Image *parent = image_of(images, record->parent_pid);
    if (record->pid == record->parent_pid)
        parent->threads++;
    else
        begin_image(images, record->pid, address_space_copy(parent->space));
    target_note_thread(images->target, (pid_t)record->pid, (pid_t)record->tid);
}

void perf_images_follow(PerfImages *images, const struct perf_event_header *record)
{
    const PerfTaskRecord *task = (const PerfTaskRecord *)record;
    if (record->type == PERF_RECORD_MMAP2)
        follow_map(images, (const PerfMapRecord *)record);
    else if (record->type == PERF_RECORD_FORK)
        follow_fork(images, task);
    else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        begin_image(images, task->pid, address_space_new());
    else if (record->type == PERF_RECORD_EXIT && --image_of(images, task->pid)->threads == 0)
        g_hash_table_remove(images->by_pid, GUINT_TO_POINTER(task->pid));
    else if (record->type == PERF_RECORD_LOST)
        images->losses++;
}

static void catch_up(PerfImages *images, Image *image, pid_t pid)
{
    Process *process = target_find_process(images->target, pid);
    if (process && process != image->process) {
        g_clear_pointer(&image->process, process_unref);
        image->process = process_ref(process);
    }
    if (process && image->losses_mended != images->losses) {
        process_refresh_map(process);
        address_space_free(image->space);
        image->space = address_space_copy(process->space);
        image->losses_mended = images->losses;
    }
}

bool perf_images_walk(PerfImages *images, const PerfSampleRecord *sample, Stack *stack)
{
    size_t stack_bytes = perf_sample_stack_bytes(sample);
    bool is_in_kernel = perf_sample_is_in_kernel(sample);
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64) {
        *stack = (Stack){.frames = g_array_set_size(stack->frames, 0)};
        return !is_in_kernel;
    }
    Image *image = image_of(images, sample->pid);
    catch_up(images, image, (pid_t)sample->pid);
    Registers registers = cpu_registers_from_perf(sample->registers);
    StackCopy copy = stack_copy_of(registers.value[REGISTER_SP], sample->stack, stack_bytes);
    stack_walk(stack, image->space, image->process ? image->process->detours : NULL, registers, &copy.reader);
    /* A thread without events of its own may have loaded the code. */
    if (stack->met_unmapped_code && image->process && target_is_attached(images->target)) {
        process_walk_stack(image->process, stack, registers, &copy.reader);
        image->losses_mended -= !stack->met_unmapped_code;
    }
    return stack_bytes > 0 || !is_in_kernel;
}

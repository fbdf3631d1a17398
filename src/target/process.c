#include "target/process.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define MAP_FRESH_NS (2 * MILLISECONDS)
#define MAP_STALE_NS (250 * MILLISECONDS)

enum {
    FRESH_MAP_DUTY_DIVISOR = 50,
    STALE_MAP_DUTY_DIVISOR = 10000,
};

static bool image_is_alive(const Process *process)
{
    /* Address 0 gives an error while the memory exists, and the end of the file once it doesn't. */
    char byte;
    if (pread(process->memory_fd, &byte, 1, 0) == 0)
        return false;
    /* Another process may keep the memory alive, by sharing it or only by reading its maps. */
    if (process->memory_fd >= 0 && !process->is_unexecuted_fork)
        return getpgid(process->pid) >= 0 || errno != ESRCH;
    TaskStat stat;
    return procfs_stat(process->pid, process->pid, &stat) && stat.is_unexecuted_fork == process->is_unexecuted_fork &&
           (!task_has_ended(&stat) || process->threads->len > 1);
}

Process *process_open(pid_t pid, ModuleCache *modules)
{
    /* In this order: a child of vfork has its parent's memory until it has executed. */
    TaskStat stat;
    if (!procfs_stat(pid, pid, &stat) || (task_has_ended(&stat) && procfs_count_threads(pid) <= 1))
        return NULL;
    Process *process = g_rc_box_new(Process);
    *process = (Process){
        .pid = pid,
        .parent = stat.parent,
        .started_ns = stat.started_ns,
        .is_unexecuted_fork = stat.is_unexecuted_fork,
        .threads = g_array_new(FALSE, FALSE, sizeof(Thread)),
        .space = address_space_new(),
        .detours = detours_new(),
        .modules = modules,
        .memory_fd = procfs_open(pid, pid, "mem", O_RDWR),
    };
    /* A main thread that has left by pthread_exit has no memory of its own any more. */
    process_refresh_threads(process);
    EACH_ITEM (Thread, thread, process->threads) {
        if (!task_has_ended(&stat) || thread->tid == pid)
            continue;
        fd_close(&process->memory_fd);
        process->memory_fd = procfs_open(pid, thread->tid, "mem", O_RDWR);
        if (process->memory_fd >= 0 && image_is_alive(process))
            break;
    }
    /* An exec doesn't reset the clock. */
    process_take_cpu_ns(process);
    return process;
}

Process *process_ref(Process *process)
{
    return g_rc_box_acquire(process);
}

static void process_clear(void *data)
{
    Process *process = data;
    g_array_unref(process->threads);
    address_space_free(process->space);
    detours_free(process->detours);
    fd_close(&process->memory_fd);
}

void process_unref(Process *process)
{
    g_rc_box_release_full(process, process_clear);
}

bool process_check_alive(Process *process)
{
    process->is_gone = process->is_gone || !image_is_alive(process);
    return !process->is_gone;
}

static int compare_tids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

Thread *process_find_thread(const Process *process, pid_t tid)
{
    GArray *threads = process->threads;
    return threads->len ? bsearch(&tid, threads->data, threads->len, sizeof(Thread), compare_tids) : NULL;
}

static pid_t inner_tid_of(const Process *process, Thread *thread)
{
    return thread->inner_tid = thread->inner_tid ?: procfs_inner_id(process->pid, thread->tid);
}

Thread *process_find_inner_thread(const Process *process, pid_t inner_tid)
{
    Thread *first = (Thread *)process->threads->data;
    if (process->threads->len > 0 && inner_tid_of(process, first) == first->tid)
        return process_find_thread(process, inner_tid);
    EACH_ITEM (Thread, thread, process->threads)
        if (inner_tid_of(process, thread) == inner_tid)
            return thread;
    return NULL;
}

void process_refresh_threads(Process *process)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    procfs_list_threads(process->pid, tids);
    g_array_sort(tids, compare_tids);
    GArray *threads = g_array_sized_new(FALSE, FALSE, sizeof(Thread), tids->len);
    EACH_ITEM (pid_t, tid, tids) {
        const Thread *known = process_find_thread(process, *tid);
        Thread thread = known ? *known : (Thread){.tid = *tid};
        g_array_append_val(threads, thread);
    }
    g_array_unref(process->threads);
    process->threads = threads;
}

uint64_t process_note_sleep(const Process *process, Thread *thread)
{
    TaskTimes times;
    if (!procfs_times(process->pid, thread->tid, &times) ||
        (thread->sleep.since_ns && thread->sleep.slices == times.slices))
        return 0;
    uint64_t new_slices = times.slices - MIN(thread->sleep.slices, times.slices);
    uint64_t sleeps;
    bool is_asleep = procfs_is_asleep(process->pid, thread->tid, &sleeps);
    thread->sleep = (Sleep){is_asleep ? clock_now_ns() : 0, times.slices, sleeps};
    return new_slices;
}

bool process_ignores_signal(const Process *process, int number)
{
    g_autofree char *status = process_read_file(process, "status");
    bool is_by_default = number == SIGCHLD || number == SIGURG || number == SIGWINCH || number == SIGCONT;
    return procfs_status_number(status, "SigIgn", 16) >> (number - 1) & 1 ||
           (is_by_default && !(procfs_status_number(status, "SigCgt", 16) >> (number - 1) & 1));
}

int64_t process_take_cpu_ns(Process *process)
{
    clockid_t clock;
    int64_t before_ns = process->cpu_ns;
    if (clock_getcpuclockid(process->pid, &clock) == 0)
        process->cpu_ns = MAX(clock_read_ns(clock), before_ns);
    return process->cpu_ns - before_ns;
}

char *process_read_file(const Process *process, const char *name)
{
    /* A main thread that has left by pthread_exit shows empty files. */
    EACH_ITEM (Thread, thread, process->threads) {
        g_autofree char *text = procfs_read(process->pid, thread->tid, name);
        if (text && *text)
            return g_steal_pointer(&text);
    }
    return NULL;
}

void process_refresh_map(Process *process)
{
    int64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autofree char *text = process_read_file(process, "maps");
    process->map_read_ns = clock_now_ns();
    process->map_reading_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns;
    if (!text || !process_check_alive(process))
        return;
    g_array_set_size(process->space->mappings, 0);
    MapEntry entry;
    for (char *rest = text; map_entry_parse(&rest, &entry);)
        if (entry.is_executable)
            address_space_map(process->space, process->modules, process->pid, &entry);
}

void process_walk_stack(Process *process, Stack *stack, Registers registers, StackReader *memory)
{
    stack_walk(stack, process->space, process->detours, registers, memory);
    int64_t life_ns = stack->met_unmapped_code ? MAX(MAP_FRESH_NS, process->map_reading_ns * FRESH_MAP_DUTY_DIVISOR)
                                               : MAX(MAP_STALE_NS, process->map_reading_ns * STALE_MAP_DUTY_DIVISOR);
    if (clock_now_ns() - process->map_read_ns <= life_ns)
        return;
    process_refresh_map(process);
    stack_walk(stack, process->space, process->detours, registers, memory);
}

int process_copy_descriptor(pid_t pid, int fd)
{
    scoped_fd pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    return pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
}

int process_socket_option(const Process *process, int fd, int option)
{
    scoped_fd socket = process_copy_descriptor(process->pid, fd);
    int value = 0;
    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

bool process_read(const Process *process, uint64_t addr, void *bytes, size_t size)
{
    return pread(process->memory_fd, bytes, size, (off_t)addr) == (ssize_t)size;
}

bool process_write(const Process *process, uint64_t addr, const void *bytes, size_t size, GError **error)
{
    ssize_t written = pwrite(process->memory_fd, bytes, size, (off_t)addr);
    if (written >= 0)
        errno = written == 0 ? ESRCH : EFAULT;
    return written == (ssize_t)size || fail_errno(error, "cannot write to the memory of process %d", process->pid);
}

bool process_write_bytes(const Process *process, uint64_t addr, GBytes *bytes, GError **error)
{
    return process_write(process, addr, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

bool process_holds_bytes(const Process *process, uint64_t addr, const void *bytes, size_t size)
{
    g_autofree uint8_t *found = g_malloc(size);
    return process_read(process, addr, found, size) && memcmp(found, bytes, size) == 0;
}

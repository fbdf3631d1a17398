#include "base/clock.h"
#include "base/scoped.h"
#include "target/access.h"
#include "target/claim.h"
#include "target/minder.h"
#include "target/pacer.h"
#include "target/target_private.h"

#include <poll.h>
#include <sys/resource.h>

/* No signal tells of an attached process's end. */
#define LONGEST_ATTACHED_SLEEP_NS (100 * MILLISECONDS)

#define LEFTOVER_PATIENCE_NS (2 * SECONDS)
#define LEFTOVER_POLL_US 1000
#define LARGE_CODE_BYTES (8 << 20)

enum {
    MOST_RECENT_IDS = 16384
};

static Seen seen_new(void)
{
    return (Seen){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), 0};
}

static void seen_clear(const Seen *seen)
{
    g_hash_table_unref(seen->recent);
    g_hash_table_unref(seen->older);
}

static void seen_note(Seen *seen, pid_t id)
{
    void *key = GINT_TO_POINTER(id);
    seen->count += g_hash_table_add(seen->recent, key) && !g_hash_table_contains(seen->older, key);
    if (g_hash_table_size(seen->recent) < MOST_RECENT_IDS)
        return;
    g_hash_table_unref(seen->older);
    seen->older = seen->recent;
    seen->recent = g_hash_table_new(NULL, NULL);
}

static Target *target_new(void)
{
    Target *target = g_new(Target, 1);
    *target = (Target){
        .tracer = tracer_new(),
        .modules = module_cache_new(),
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref),
        .dropped = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref),
        .seen_pids = seen_new(),
        .seen_tids = seen_new(),
        .slices_read_ns = clock_now_ns(),
        .load = load_open(),
    };
    return target;
}

/* Sonde keeps a descriptor for each process, and some for each busy thread. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

Target *target_launch(char **argv, GError **error)
{
    g_autoptr(Target) target = target_new();
    target->launch = g_new(Launch, 1);
    if (!launch_fork(target->launch, argv, error))
        return NULL;
    target->pid = target->launch->pid;
    raise_descriptor_limit();
    return g_steal_pointer(&target);
}

/* What an earlier sonde has forked shares its claim until it gets a CPU, and its minder may hold a thread. */
static bool has_leftover(const Target *target)
{
    EACH_POINTER (Process, process, target->processes) {
        pid_t rival = claim_rival(process);
        TaskStat stat;
        if (rival && (!procfs_stat(rival, rival, &stat) || task_has_ended(&stat)))
            return true;
    }
    return minder_holds(target->pid, target->pid);
}

static bool check_unshared_now(const Target *target, GError **error)
{
    EACH_POINTER (Process, process, target->processes) {
        pid_t rival = claim_rival(process);
        if (rival)
            return fail(error, SONDE_ERROR_BUSY,
                        "another sonde (pid %d) is already measuring process %d; wait for it, or end it with: kill %d",
                        rival, process->pid, rival);
    }
    return access_check_untraced(target->pid, error);
}

static bool check_unshared(const Target *target, GError **error)
{
    int64_t give_up_ns = clock_now_ns() + LEFTOVER_PATIENCE_NS;
    while (!check_unshared_now(target, NULL)) {
        if (!has_leftover(target) || clock_now_ns() >= give_up_ns)
            return check_unshared_now(target, error);
        g_usleep(LEFTOVER_POLL_US);
    }
    return true;
}

/* Later they would be read in one go, at the first sample. */
static void read_large_modules(const Target *target)
{
    process_refresh_map(g_ptr_array_index(target->processes, 0));
    EACH_POINTER (Module, module, module_cache_modules(target->modules))
        if (module_code_bytes(module) >= LARGE_CODE_BYTES)
            module_functions(module, &(size_t){0});
}

Target *target_attach(pid_t id, double cpu_share, GError **error)
{
    g_autoptr(Target) target = target_new();
    target->attachment = g_new(Attachment, 1);
    if (!attachment_open(target->attachment, id, cpu_share, error))
        return NULL;
    raise_descriptor_limit();
    attachment_pace(target->attachment);
    target->pid = target->attachment->pid;
    survey_add_process(target, target->pid);
    target_survey_now(target);
    if (target->end || target->processes->len == 0) {
        fail(error, SONDE_ERROR_GONE, "process %d ended just as sonde came to it", target->pid);
        return NULL;
    }
    if (!check_unshared(target, error))
        return NULL;
    read_large_modules(target);
    survey_note_first_sleepers(target);
    pacer_end();
    return g_steal_pointer(&target);
}

void target_leave(Target *target)
{
    tracer_leave(target->tracer);
    if (target->attachment && target->end != TARGET_EXITED)
        attachment_pace(target->attachment);
}

void target_free(Target *target)
{
    tracer_free(target->tracer);
    if (target->launch)
        launch_clear(target->launch);
    else
        attachment_clear(target->attachment);
    g_free(target->launch);
    g_free(target->attachment);
    g_ptr_array_unref(target->processes);
    g_ptr_array_unref(target->dropped);
    module_cache_free(target->modules);
    seen_clear(&target->seen_pids);
    seen_clear(&target->seen_tids);
    load_clear(&target->load);
    g_free(target);
}

void target_trust_seccomp(Target *target)
{
    target->trusts_seccomp = true;
    EACH_POINTER (Process, process, target->processes)
        process->trusts_seccomp = true;
}

bool target_is_attached(const Target *target)
{
    return target->attachment != NULL;
}

pid_t target_pid(const Target *target)
{
    return target->pid;
}

const char *target_path(const Target *target)
{
    return target->launch ? target->launch->path : target->attachment->path;
}

Tracer *target_tracer(const Target *target)
{
    return target->tracer;
}

ModuleCache *target_modules(const Target *target)
{
    return target->modules;
}

const GPtrArray *target_processes(const Target *target)
{
    return target->processes;
}

unsigned target_changes(const Target *target)
{
    return target->changes;
}

unsigned target_listings(const Target *target)
{
    return target->listings;
}

Process *target_find_process(const Target *target, pid_t pid)
{
    EACH_POINTER (Process, process, target->processes)
        if (process->pid == pid && !process->is_gone)
            return process;
    return NULL;
}

Process *target_main_process(const Target *target)
{
    return target_find_process(target, target->pid);
}

bool target_leaves_cpu_idle(const Target *target)
{
    return load_leaves_cpu_idle(&target->load);
}

unsigned target_cpu_count(const Target *target)
{
    return target->load.cpu_count;
}

void target_note_thread(Target *target, pid_t pid, pid_t tid)
{
    seen_note(&target->seen_pids, pid);
    seen_note(&target->seen_tids, tid);
}

TargetUsage target_usage(const Target *target)
{
    TargetUsage usage = target->usage;
    usage.processes = target->seen_pids.count;
    usage.threads = target->seen_tids.count;
    return usage;
}

int64_t target_read_cpu_ns(const Target *target)
{
    TargetUsage usage = survey_add_up_usage(target);
    return usage.user_ns + usage.system_ns;
}

void target_set_patience(Target *target, int64_t patience_ns)
{
    target->patience_ns = patience_ns;
}

bool target_start(Target *target, GError **error)
{
    if (target->launch) {
        launch_release(target->launch);
        if (!launch_await_exec(target->launch, error))
            return false;
    }
    target_survey_now(target);
    if (target->attachment) {
        target->earlier_usage = survey_add_up_usage(target);
        target->usage = (TargetUsage){0};
    }
    return true;
}

bool target_sleep(Target *target, int64_t deadline_ns, int fd)
{
    /* Waiting for a stop may have swallowed the SIGCHLD of the command's end, so look before sleeping. */
    int64_t service_ns = tracer_service(target->tracer);
    if (target->launch && !target->end)
        survey_reap(target, target->pid);
    if (target->end)
        return false;
    int signal_fd = target->launch ? target->launch->signal_fd : target->attachment->signal_fd;
    struct pollfd fds[] = {{.fd = signal_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    int64_t sleep_ns = MAX(MIN(deadline_ns, service_ns) - clock_now_ns(), 0);
    struct timespec timeout =
        timespec_from_ns(target->launch || target->patience_ns ? sleep_ns : MIN(sleep_ns, LONGEST_ATTACHED_SLEEP_NS));
    if (ppoll(fds, G_N_ELEMENTS(fds), &timeout, NULL) <= 0 || !fds[0].revents)
        return true;
    if (target->launch)
        launch_forward_signals(target->launch);
    else if (attachment_is_interrupted(target->attachment))
        target->end = TARGET_INTERRUPTED;
    return !target->end;
}

TargetEnd target_end(const Target *target)
{
    return target->end;
}

int target_wait(Target *target)
{
    while (target->launch && target_sleep(target, NEVER, -1)) {
    }
    return target->status;
}

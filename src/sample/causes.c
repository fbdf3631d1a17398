#include "sample/causes.h"

#include "arch/frame_code.h"
#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "sample/objects.h"
#include "sample/roles.h"
#include "sample/syscall_kinds.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>

enum {
    /* How far above a wait a function's name is still believed to describe it. */
    TELLING_FRAMES = 6,
    CONTENDED_MUTEX = 2, /* what glibc and Rust wait on */
    MOST_SELECTED = 1024,
};

typedef struct {
    bool is_known;
    bool is_system;
    unsigned roles;
    SyscallKind wraps;
} Traits;

struct Causes {
    Session *session;
    Objects *objects;
    GArray *traits; /* by function */
};

/* One sample on its way to a reading. */
typedef struct {
    Causes *causes;
    const Sample *sample;
    const Place *places;
    int depth;
    unsigned below; /* the roles of the frames under the owner */
    SyscallKind call;
    Reading reading;
} Case;

Causes *causes_new(Session *session)
{
    Causes *causes = g_new(Causes, 1);
    *causes = (Causes){session, objects_new(session), g_array_new(FALSE, TRUE, sizeof(Traits))};
    return causes;
}

void causes_free(Causes *causes)
{
    objects_free(causes->objects);
    g_array_unref(causes->traits);
    g_free(causes);
}

static Traits traits_at(const Case *c, int index)
{
    FunctionId id = c->places[index].function;
    GArray *all = c->causes->traits;
    Traits *traits = &g_array_index(g_array_set_size(all, MAX(all->len, id + 1)), Traits, id);
    if (!traits->is_known) {
        const FunctionRow *row = draft_function_row(c->causes->session->draft, id);
        const ModuleRow *module = draft_module_of(c->causes->session->draft, id);
        *traits = (Traits){true, row->is_system, module ? roles_of(row->name, module->name) : 0,
                           syscall_kind_of_wrapper(row->name)};
    }
    return *traits;
}

static uint64_t argument(const Case *c, size_t index)
{
    return registers_syscall_arg(&c->sample->registers, index);
}

/* The work of Rust's or Go's standard library is the program's own. Their wrappers around a system call are not. */
static void find_owner(Case *c)
{
    bool is_in_call = c->sample->activity == ACTIVITY_SYSCALL;
    Traits leaf = traits_at(c, c->depth - 1);
    bool is_static = !leaf.is_system && (is_in_call || leaf.roles & ROLE_OF_LOCKS);
    unsigned passed_over =
        ROLE_OPENMP | ROLE_CXX_LIBRARY | (is_in_call ? ROLE_STANDARD_LIBRARY : 0) | (is_static ? ROLE_LIBC : 0);
    int at = c->depth - 1;
    for (; at >= 0; at--) {
        Traits traits = traits_at(c, at);
        if (!traits.is_system && (!(traits.roles & passed_over) || traits.roles & ROLE_HOSTS_CLOSURE))
            break;
        c->below |= traits.roles;
        c->call = c->call ?: traits.wraps;
    }
    c->reading.owner = at;
}

/* Returns whether the program's own code has called into MPI. Its threads for housekeeping have no such code. */
static bool find_mpi_caller(Case *c)
{
    for (int at = 1; at < c->depth; at++) {
        if (!(traits_at(c, at).roles & ROLE_MPI))
            continue;
        c->reading.owner = traits_at(c, at - 1).is_system ? NO_OWNER : at - 1;
        return c->reading.owner != NO_OWNER;
    }
    return false;
}

static unsigned roles_near_owner(const Case *c, int frames)
{
    unsigned roles = 0;
    for (int at = c->reading.owner; at >= 0 && at > c->reading.owner - frames; at--)
        roles |= traits_at(c, at).is_system ? 0 : traits_at(c, at).roles;
    return roles;
}

static Cause lock_at(Case *c, uint64_t addr)
{
    c->reading.futex_addr = addr;
    c->reading.object = objects_of_futex(c->causes->objects, c->sample->pid, addr, OBJECT_LOCK);
    return CAUSE_LOCK;
}

/* A lock of the program's own making. The frames that only say "wait" or "lock" below it are its machinery. */
static Cause lock_by_name(Case *c)
{
    int innermost = NO_OWNER;
    int outermost = NO_OWNER;
    for (int at = c->reading.owner; at >= 0 && at > c->reading.owner - TELLING_FRAMES; at--) {
        outermost = traits_at(c, at).roles & ROLE_TAKES_LOCK ? at : outermost;
        innermost = MAX(innermost, outermost);
    }
    while (c->reading.owner > outermost && traits_at(c, c->reading.owner).roles & (ROLE_WAITS | ROLE_TAKES_LOCK))
        c->reading.owner--;
    Draft *draft = c->causes->session->draft;
    g_autofree char *name =
        g_strconcat("the lock of ", draft_function_row(draft, c->places[innermost].function)->name, NULL);
    c->reading.object = c->reading.object ?: draft_object(draft, OBJECT_LOCK, name);
    return CAUSE_LOCK;
}

/* For a wait that could be for anything. */
static Cause unless_named_otherwise(Case *c, Cause cause)
{
    unsigned roles = roles_near_owner(c, TELLING_FRAMES);
    if (roles_near_owner(c, 2) & ROLE_BARRIER)
        return CAUSE_TEAM;
    if (roles & ROLE_TAKES_LOCK)
        return lock_by_name(c);
    /* Without any code of the program's, it is some runtime's idle thread. */
    bool is_all_known = !c->sample->stack || c->sample->stack->is_whole;
    return c->reading.owner == NO_OWNER && is_all_known ? CAUSE_EVENTS : cause;
}

static Cause read_futex(Case *c)
{
    int operation = (int)argument(c, 1) & FUTEX_CMD_MASK;
    bool is_plain_mutex = operation == FUTEX_WAIT && (uint32_t)argument(c, 2) == CONTENDED_MUTEX;
    bool is_condition = c->below & ROLE_CONDITION && !(c->below & ROLE_OF_LOCKS);
    if (c->below & ROLE_BARRIER)
        return CAUSE_TEAM;
    if (c->below & ROLE_JOIN)
        return CAUSE_CHILD;
    if (c->below & ROLE_OF_LOCKS || operation == FUTEX_LOCK_PI || (is_plain_mutex && !is_condition))
        return lock_at(c, argument(c, 0));
    Cause cause = unless_named_otherwise(c, argument(c, 3) ? CAUSE_TIMED_CONDITION : CAUSE_CONDITION);
    /* glibc's waiters take turns at the two halves of one word. */
    uint64_t addr = is_condition ? argument(c, 0) & ~(sizeof(uint64_t) - 1) : argument(c, 0);
    if (cause == CAUSE_CONDITION || cause == CAUSE_TIMED_CONDITION)
        c->reading.object = objects_of_futex(c->causes->objects, c->sample->pid, addr, OBJECT_CONDITION);
    return cause;
}

static bool is_blocked(const Case *c)
{
    return c->sample->state == THREAD_BLOCKED;
}

/* Waiting for a peer is I/O whatever its size: a larger buffer would not end it sooner. */
static Cause read_channel(Case *c, int fd, bool is_input)
{
    Channel channel = objects_of_descriptor(c->causes->objects, c->sample->pid, fd);
    if (channel.kind != CHANNEL_DATA && is_input && is_blocked(c))
        return channel.kind == CHANNEL_TIMER ? CAUSE_SLEEP : unless_named_otherwise(c, CAUSE_EVENTS);
    c->reading.object = channel.object;
    bool is_file = channel.object && draft_object_row(c->causes->session->draft, channel.object)->kind == OBJECT_FILE;
    bool is_small = c->reading.bytes > 0 && c->reading.bytes < SMALL_IO_BYTES;
    return is_small && (is_file || !is_blocked(c)) ? CAUSE_SMALL_IO : CAUSE_IO;
}

static Cause read_io(Case *c)
{
    SyscallKind call = c->call;
    if (call == SYSCALL_ON_PATH || call == SYSCALL_ON_PATH_AT) {
        uint64_t path_addr = argument(c, call == SYSCALL_ON_PATH_AT);
        c->reading.object = is_blocked(c) ? objects_of_path(c->causes->objects, c->sample->pid, path_addr) : 0;
        return CAUSE_IO;
    }
    if (call == SYSCALL_ON_STORAGE)
        return CAUSE_IO;
    uint64_t given = call == SYSCALL_READ || call == SYSCALL_WRITE ? argument(c, 2) : 0;
    uint64_t moved = call != SYSCALL_ON_DESCRIPTOR && c->sample->result > 0 ? (uint64_t)c->sample->result : 0;
    c->reading.bytes = (uint32_t)MIN(moved ?: given, UINT32_MAX);
    return read_channel(c, (int)argument(c, 0), call == SYSCALL_READ || call == SYSCALL_READ_PARTS);
}

/* Returns how many descriptors it waits on, or 2 for more than one. */
static int count_polled(const Case *c, const Process *process, int *fd)
{
    struct pollfd polled;
    if (argument(c, 1) != 1 || !process_read(process, argument(c, 0), &polled, sizeof polled))
        return argument(c, 1) == 0 ? 0 : 2;
    *fd = polled.fd;
    return 1;
}

static int count_selected(const Case *c, const Process *process, int *fd)
{
    int limit = (int)argument(c, 0);
    int count = limit > MOST_SELECTED ? 2 : 0;
    for (size_t set = 1; set <= 2 && count < 2 && limit > 0; set++) {
        uint8_t bits[MOST_SELECTED / CHAR_BIT] = {0};
        process_read(process, argument(c, set), bits, (size_t)(limit + CHAR_BIT - 1) / CHAR_BIT);
        for (int number = 0; number < limit; number++) {
            if (bits[number / CHAR_BIT] >> number % CHAR_BIT & 1 && (count == 0 || number != *fd)) {
                *fd = number;
                count++;
            }
        }
    }
    return count;
}

/* On one outgoing connection it is a read with a timeout, and on none a sleep. Anything else is an event loop. */
static Cause read_poll(Case *c)
{
    const Process *process = target_find_process(c->causes->session->target, c->sample->pid);
    int fd = -1;
    int count = !process ? 2 : (c->call == SYSCALL_POLL ? count_polled : count_selected)(c, process, &fd);
    if (count == 0)
        return CAUSE_SLEEP;
    Cause cause = unless_named_otherwise(c, CAUSE_EVENTS);
    if (cause != CAUSE_EVENTS || count > 1)
        return cause;
    Channel channel = objects_of_descriptor(c->causes->objects, c->sample->pid, fd);
    if (!channel.object || draft_object_row(c->causes->session->draft, channel.object)->kind != OBJECT_PEER)
        return CAUSE_EVENTS;
    return read_channel(c, fd, true);
}

static Cause read_file_lock(Case *c)
{
    Draft *draft = c->causes->session->draft;
    ObjectId file = objects_of_descriptor(c->causes->objects, c->sample->pid, (int)argument(c, 0)).object;
    c->reading.object = file ? draft_object(draft, OBJECT_LOCK, draft_object_row(draft, file)->name) : 0;
    return CAUSE_LOCK;
}

static Cause read_blocking_call(Case *c)
{
    switch (c->call) {
    case SYSCALL_FUTEX:
        return read_futex(c);
    case SYSCALL_FILE_LOCK:
        return read_file_lock(c);
    case SYSCALL_SEMAPHORE:
        return unless_named_otherwise(c, CAUSE_CONDITION);
    case SYSCALL_SLEEP:
        return c->reading.owner == NO_OWNER ? unless_named_otherwise(c, CAUSE_SLEEP) : CAUSE_SLEEP;
    case SYSCALL_POLL:
    case SYSCALL_SELECT:
        return read_poll(c);
    case SYSCALL_EVENTS:
        return unless_named_otherwise(c, CAUSE_EVENTS);
    case SYSCALL_CHILD:
        return CAUSE_CHILD;
    default:
        return CAUSE_KERNEL;
    }
}

static Cause read_fault(Case *c)
{
    const GArray *frames = c->sample->stack ? c->sample->stack->frames : NULL;
    const Frame *frame = frames && frames->len && !is_blocked(c) ? &g_array_index(frames, Frame, 0) : NULL;
    size_t available;
    const uint8_t *code = frame && frame->module ? module_bytes(frame->module, frame->addr, &available) : NULL;
    uint64_t addr = code ? instruction_touched_addr(code, available, &c->sample->registers) : 0;
    c->reading.object = addr ? objects_of_memory(c->causes->objects, c->sample->pid, addr) : 0;
    return CAUSE_FAULT;
}

/* A lock function only enters the kernel, or spins, when the lock is contended. */
static Cause read_running(Case *c)
{
    bool is_in_call = c->sample->activity == ACTIVITY_SYSCALL;
    unsigned leaf_roles = c->reading.owner < c->depth - 1 ? traits_at(c, c->depth - 1).roles : 0;
    if (c->below & ROLE_OF_LOCKS && (is_in_call || (leaf_roles & ROLE_SPINS && leaf_roles & ROLE_TAKES_LOCK)))
        return lock_at(c, argument(c, 0));
    return is_in_call && c->below & ROLE_BARRIER ? CAUSE_TEAM : CAUSE_CPU;
}

static Cause read_in_openmp(Case *c)
{
    if (!(c->below & ROLE_OF_LOCKS))
        return CAUSE_TEAM;
    return is_blocked(c) && c->call == SYSCALL_FUTEX ? lock_at(c, argument(c, 0)) : CAUSE_LOCK;
}

/* A call that a stop has interrupted goes on under another number, with the arguments that it had. */
static void find_call(Case *c)
{
    const Sample *sample = c->sample;
    if (sample->activity != ACTIVITY_SYSCALL)
        c->call = SYSCALL_OTHER;
    else if (sample->syscall == SYS_restart_syscall)
        c->call = c->call ?: c->below & (ROLE_CONDITION | ROLE_OF_LOCKS | ROLE_JOIN) ? SYSCALL_FUTEX : SYSCALL_SLEEP;
    else if (sample->syscall != NO_SYSCALL)
        c->call = syscall_kind_of_number(sample->syscall);
}

static Cause read_cause(Case *c)
{
    Activity activity = c->sample->activity;
    if (activity == ACTIVITY_HIDDEN || activity == ACTIVITY_STOPPED)
        return activity == ACTIVITY_HIDDEN ? CAUSE_UNSEEN : CAUSE_EVENTS;
    if (find_mpi_caller(c))
        return CAUSE_TEAM;
    if (activity == ACTIVITY_FAULT)
        return read_fault(c);
    if (syscall_kind_is_io(c->call))
        return read_io(c);
    if (c->below & ROLE_OPENMP)
        return read_in_openmp(c);
    return is_blocked(c) ? read_blocking_call(c) : read_running(c);
}

Reading causes_read(Causes *causes, const Sample *sample, const Place *places, size_t depth)
{
    Case c = {causes, sample, places, .depth = (int)depth};
    find_owner(&c);
    find_call(&c);
    c.reading.cause = read_cause(&c);
    return c.reading;
}

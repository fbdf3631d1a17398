/* One program image in a live process: its threads, its map and its memory. After an exec the same pid is a new
 * Process. Reference counted, so that one that has gone can still be asked. Use it from one thread. */
#pragma once

#include "target/address_space.h"
#include "target/detours.h"
#include "target/procfs.h"
#include "target/stack_walk.h"

/* Since when a thread is known to have been asleep. It holds for as long as its count of slices stays the same. */
typedef struct {
    int64_t since_ns; /* 0 if it isn't known to be */
    uint64_t slices;
    uint64_t sleeps; /* with this one */
} Sleep;

typedef struct {
    pid_t tid;
    pid_t inner_tid; /* 0 until it is asked for */
    Sleep sleep;
    unsigned stops;         /* by sonde */
    uint64_t sturdy_slices; /* its count when it was last found in a call that no signal harms */
    bool was_seen_in_call;
    bool makes_fragile_calls;
} Thread;

typedef struct {
    pid_t pid;
    pid_t parent;
    int64_t started_ns; /* on CLOCK_BOOTTIME; with the pid, it tells one process from a later one */
    bool is_unexecuted_fork;
    bool trusts_seccomp; /* the user vouches that its filter allows what probes need */
    bool is_gone;
    GArray *threads; /* sorted by id */
    AddressSpace *space;
    int64_t map_read_ns;
    int64_t map_reading_ns; /* what that took in CPU time, which a wait for a core doesn't stretch */
    Detours *detours;
    ModuleCache *modules;
    int memory_fd; /* bound to the image: it reads nothing after an exec */
    bool has_children;
    pid_t listed_to_pid; /* its children are known up to this one */
    Range spare_code;
    bool has_finished_transfers; /* for this sonde */
    int64_t cpu_ns;              /* as last taken */
} Process;

Process *process_open(pid_t pid, ModuleCache *modules);
Process *process_ref(Process *process);
void process_unref(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_unref)

/* Looks whether the image is still there, and sets is_gone if it has exited or been replaced. */
bool process_check_alive(Process *process);
void process_refresh_threads(Process *process);
void process_refresh_map(Process *process);

/* Walks one of its stacks, and reads the map first if that is old or lacks some of the code. */
void process_walk_stack(Process *process, Stack *stack, Registers registers, StackReader *memory);

Thread *process_find_thread(const Process *process, pid_t tid);

/* By the id that it has in its own PID namespace, as locks and gates hold it. */
Thread *process_find_inner_thread(const Process *process, pid_t inner_tid);
/* Returns how often the thread has been put on a CPU since the last call. */
uint64_t process_note_sleep(const Process *process, Thread *thread);

/* Whether the signal would have no effect on it. */
bool process_ignores_signal(const Process *process, int number);

/* The CPU time that it has used since the last call. */
int64_t process_take_cpu_ns(Process *process);

/* One of the process's files in /proc, through a thread that still lives. */
char *process_read_file(const Process *process, const char *name);
/* A duplicate of one of its descriptors, or -1. */
int process_copy_descriptor(pid_t pid, int fd);
/* An int at SOL_SOCKET, or 0. */
int process_socket_option(const Process *process, int fd, int option);

bool process_read(const Process *process, uint64_t addr, void *bytes, size_t size);
/* Writes to code too. A write within one page is never left half done by sonde's death. */
bool process_write(const Process *process, uint64_t addr, const void *bytes, size_t size, GError **error);
bool process_write_bytes(const Process *process, uint64_t addr, GBytes *bytes, GError **error);
bool process_holds_bytes(const Process *process, uint64_t addr, const void *bytes, size_t size);

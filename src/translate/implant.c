#include "translate/implant.h"

#include "arch/x86_64/cpu_state.h"
#include "base/kernel.h"
#include "base/scoped.h"
#include "target/tracer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    PATH_BYTES = 64,
    RANDOM_BYTES = 16,
    MOST_AUXILIARY_ENTRIES = 64,
};

typedef struct {
    pid_t pid;
    int memory_fd;
    CpuState cpu; /* as the kernel left it, with an instruction that makes system calls at its entry */
} Patient;

/* Only SIGSTOP can come, and that is passed on: its stop then shows as one more to go on from. */
bool implant_run_to_syscall(pid_t pid)
{
    siginfo_t info = {0};
    while (info.si_status != SYSCALL_STOP) {
        int signal = info.si_status == SIGSTOP ? SIGSTOP : 0;
        if (ptrace(PTRACE_SYSCALL, pid, NULL, signal) != 0 ||
            waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) != 0 || info.si_code != CLD_TRAPPED)
            return false;
    }
    return true;
}

/* Sets errno, and returns -1, as libc would. */
static long call_in(const Patient *patient, long number, const uint64_t args[SYSCALL_ARG_COUNT])
{
    CpuState cpu = patient->cpu;
    cpu_prepare_syscall(&cpu, number, args);
    if (ptrace(PTRACE_SETREGS, patient->pid, NULL, &cpu) != 0 || !implant_run_to_syscall(patient->pid) ||
        !implant_run_to_syscall(patient->pid) || ptrace(PTRACE_GETREGS, patient->pid, NULL, &cpu) != 0) {
        errno = ESRCH;
        return -1;
    }
    long result = cpu_syscall_result(&cpu);
    errno = kernel_result_is_error(result) ? (int)-result : 0;
    return errno ? -1 : result;
}

#define CALL_IN(patient, name, ...) call_in(patient, SYS_##name, (uint64_t[SYSCALL_ARG_COUNT]){__VA_ARGS__})

static bool exchange_bytes(const Patient *patient, uint64_t addr, void *bytes, size_t size)
{
    g_autofree void *given = g_memdup2(bytes, size);
    return pread(patient->memory_fd, bytes, size, (off_t)addr) == (ssize_t)size &&
           pwrite(patient->memory_fd, given, size, (off_t)addr) == (ssize_t)size;
}

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Enclosure;

/* What the calls need in the program's memory. It lies below the stack pointer for as long as they take. */
typedef struct {
    char path[PATH_BYTES];
    int sockets[2];
    struct msghdr message;
    Enclosure enclosure;
} Scratch;

static bool send_descriptor(pid_t pid, int their_socket, int fd)
{
    scoped_fd socket = process_copy_descriptor(pid, their_socket);
    Enclosure enclosure = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&enclosure.header), &fd, sizeof fd);
    return sendmsg(socket, &(struct msghdr){.msg_control = &enclosure, .msg_controllen = sizeof enclosure}, 0) == 0;
}

/* For a process that has changed its user, its root or its /proc. Containers often deny sonde this way. */
static long hand_over_store(const Patient *patient, const SharedStore *store, uint64_t scratch_addr)
{
    Scratch scratch;
    if (CALL_IN(patient, socketpair, AF_UNIX, SOCK_DGRAM, 0, scratch_addr + offsetof(Scratch, sockets)) < 0 ||
        pread(patient->memory_fd, &scratch, sizeof scratch, (off_t)scratch_addr) != sizeof scratch)
        return -1;
    int fd = -1;
    if (send_descriptor(patient->pid, scratch.sockets[0], shared_store_fd(store)) &&
        CALL_IN(patient, recvmsg, scratch.sockets[1], scratch_addr + offsetof(Scratch, message), MSG_DONTWAIT) == 0 &&
        pread(patient->memory_fd, &scratch, sizeof scratch, (off_t)scratch_addr) == sizeof scratch &&
        scratch.message.msg_controllen > 0)
        memcpy(&fd, CMSG_DATA(&scratch.enclosure.header), sizeof fd);
    CALL_IN(patient, close, scratch.sockets[0]);
    CALL_IN(patient, close, scratch.sockets[1]);
    return fd;
}

/* Another /proc may show a stranger under sonde's id. */
static bool shares_our_proc(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root/proc", pid);
    struct stat theirs;
    struct stat ours;
    return stat(path, &theirs) == 0 && stat("/proc", &ours) == 0 && theirs.st_dev == ours.st_dev;
}

static long open_store_in(const Patient *patient, const SharedStore *store)
{
    uint64_t scratch_addr = cpu_sp(&patient->cpu) - sizeof(Scratch);
    Scratch scratch = {.message = {.msg_control = (void *)(scratch_addr + offsetof(Scratch, enclosure)),
                                   .msg_controllen = sizeof(Enclosure)}};
    g_snprintf(scratch.path, sizeof scratch.path, "/proc/%d/fd/%d", getpid(), shared_store_fd(store));
    if (!exchange_bytes(patient, scratch_addr, &scratch, sizeof scratch))
        return -1;
    long fd = shares_our_proc(patient->pid) ? CALL_IN(patient, openat, (uint64_t)AT_FDCWD, scratch_addr, O_RDWR) : -1;
    if (fd < 0)
        fd = hand_over_store(patient, store, scratch_addr);
    exchange_bytes(patient, scratch_addr, &scratch, sizeof scratch);
    return fd;
}

static bool map_runtime(const Patient *patient, const SharedStore *store, GError **error)
{
    const int anything = PROT_READ | PROT_WRITE | PROT_EXEC;
    const int here = MAP_FIXED_NOREPLACE | MAP_NORESERVE;
    long fd = open_store_in(patient, store);
    if (fd < 0)
        return fail(error, SONDE_ERROR_DECLINED,
                    "it has another user or /proc than sonde, which may not hand it the file of counts");
    bool is_mapped =
        CALL_IN(patient, mmap, STORE_ADDR, STORE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | here, fd) >= 0 &&
        CALL_IN(patient, mmap, IMAGE_ADDR, IMAGE_BYTES, anything, MAP_PRIVATE | here, fd, STORE_BYTES) >= 0 &&
        CALL_IN(patient, mmap, CACHE_ADDR, STORE_ADDR - CACHE_ADDR, anything, MAP_PRIVATE | MAP_ANONYMOUS | here) >= 0;
    if (!is_mapped) {
        fail_errno(error, "it can't map the translator, which needs ulimit -v lifted and writable code allowed");
        CALL_IN(patient, munmap, IMAGE_ADDR, THREAD_AREAS_ADDR - IMAGE_ADDR);
    }
    CALL_IN(patient, close, fd);
    return is_mapped;
}

/* Libc makes its canary and pointer guard of these, and some programs their hash seeds. */
static void fix_random_bytes(const Patient *patient)
{
    Elf64_auxv_t entries[MOST_AUXILIARY_ENTRIES] = {0};
    scoped_fd fd = procfs_open(patient->pid, patient->pid, "auxv", O_RDONLY);
    if (read(fd, entries, sizeof entries - sizeof *entries) < 0)
        return;
    for (const Elf64_auxv_t *entry = entries; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == AT_RANDOM)
            exchange_bytes(patient, entry->a_un.a_val, (char[RANDOM_BYTES + 1]){"counted by sonde"}, RANDOM_BYTES);
}

static bool operate(Patient *patient, const SharedStore *store, GError **error)
{
    uint64_t entry_addr = cpu_pc(&patient->cpu);
    uint8_t at_entry[] = CPU_SYSCALL_INSTRUCTION;
    if (!cpu_is_native(&patient->cpu))
        return fail(error, SONDE_ERROR_DECLINED, "it is a 32-bit program");
    if (!exchange_bytes(patient, entry_addr, at_entry, sizeof at_entry))
        return fail_errno(error, "its memory can't be changed, as where its file can't be read");
    bool is_mapped = map_runtime(patient, store, error);
    exchange_bytes(patient, entry_addr, at_entry, sizeof at_entry);
    if (is_mapped) {
        fix_random_bytes(patient);
        cpu_prepare_call(&patient->cpu, shared_store_entry_addr(store), entry_addr);
    }
    ptrace(PTRACE_SETREGS, patient->pid, NULL, &patient->cpu);
    return is_mapped;
}

bool implant_runtime(const SharedStore *store, Diversion diversion, pid_t pid, const uint64_t *signal_mask,
                     GError **error)
{
    scoped_fd memory_fd = procfs_open(pid, pid, "mem", O_RDWR);
    Patient patient = {pid, memory_fd, {0}};
    uint64_t mask;
    if (ptrace(PTRACE_GETREGS, pid, NULL, &patient.cpu) != 0 || ptrace(PTRACE_GETSIGMASK, pid, sizeof mask, &mask) != 0)
        return fail(error, SONDE_ERROR_GONE, "it was killed as it started");
    ptrace(PTRACE_SETSIGMASK, pid, sizeof mask, &(uint64_t){UINT64_MAX});
    bool is_implanted =
        (diversion.takes_over && diversion.takes_over(pid, diversion.data)) || operate(&patient, store, error);
    ptrace(PTRACE_SETSIGMASK, pid, sizeof mask, signal_mask ?: &mask);
    return is_implanted;
}

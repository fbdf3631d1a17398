#include "target/injection.h"

#include "base/kernel.h"
#include "base/scoped.h"
#include "target/seccomp.h"
#include "target/spare_code.h"

#include <sys/ptrace.h>
#include <sys/rseq.h>

struct Injection {
    Tracee *tracee;
    CpuState cpu;
    uint64_t signal_mask;
    size_t calls_left;
    bool is_lost; /* the thread got away from us, and finishes by itself */
    uint8_t spare_bytes[SPARE_CODE_BYTES - FINISH_CODE_BYTES];
};

/* One that is outside any system call if there is one, since it has the least state to put back. */
static Tracee *choose_thread(const Hold *hold, GError **error)
{
    Tracee *chosen = NULL;
    EACH_POINTER (Tracee, tracee, hold->tracees)
        if (tracee->state == TRACEE_STOPPED && !tracee->signal && !tracee->is_group_stopped &&
            (!chosen || cpu_syscall(&tracee->cpu) == NO_SYSCALL))
            chosen = tracee;
    if (!chosen)
        fail(error, SONDE_ERROR_BUSY, "process %d is stopped, or taking a signal", hold->process->pid);
    else if (!cpu_is_native(&chosen->cpu))
        fail(error, SONDE_ERROR_DECLINED, "it runs 32-bit code");
    return chosen && cpu_is_native(&chosen->cpu) ? chosen : NULL;
}

/* The kernel aborts a restartable sequence as its thread goes on after a stop. If that is in our code it forgets the
 * sequence instead, and the thread would later finish it unprotected. */
static bool abort_sequence(Tracee *tracee, GError **error)
{
    const Process *process = tracee->process;
    struct __ptrace_rseq_configuration registered;
    uint64_t sequence_addr;
    struct rseq_cs sequence;
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tracee->thread.tid, sizeof registered, &registered) < 0 ||
        !registered.rseq_abi_pointer ||
        !process_read(process, registered.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &sequence_addr,
                      sizeof sequence_addr) ||
        !sequence_addr || !process_read(process, sequence_addr, &sequence, sizeof sequence) ||
        cpu_pc(&tracee->cpu) - sequence.start_ip >= sequence.post_commit_offset)
        return true;
    CpuState cpu = tracee->cpu;
    cpu_set_pc(&cpu, sequence.abort_ip);
    return tracee_set_cpu(tracee, &cpu, error);
}

static bool exchange_signal_mask(enum __ptrace_request request, const Tracee *tracee, uint64_t *mask, GError **error)
{
    return ptrace(request, tracee->thread.tid, sizeof *mask, mask) == 0 ||
           fail_errno(error, "cannot reach the signal mask of thread %d", tracee->thread.tid);
}

static bool write_code(Injection *injection, const Syscall *calls, uint64_t *entry, GError **error)
{
    const Process *process = injection->tracee->process;
    uint64_t addr = process->spare_code.start;
    g_autoptr(Emitter) code = emitter_new(addr);
    *entry = emit_syscalls(code, calls, injection->calls_left, SPARE_CODE_SIGNATURE, injection->signal_mask,
                           &injection->cpu);
    g_autoptr(GBytes) bytes = emitter_finish(code);
    g_assert(bytes && g_bytes_get_size(bytes) <= sizeof injection->spare_bytes);
    if (!process_read(process, addr, injection->spare_bytes, sizeof injection->spare_bytes))
        return fail_errno(error, "cannot read the memory of process %d", process->pid);
    return process_write_bytes(process, addr, bytes, error);
}

Injection *injection_begin(Hold *hold, const Syscall *calls, size_t count, GError **error)
{
    Tracee *tracee = choose_thread(hold, error);
    if (!tracee || !seccomp_allows(tracee, calls, count, error) || !spare_code_find(hold->process, error) ||
        !spare_code_check_vacant(hold, error) || !abort_sequence(tracee, error))
        return NULL;
    g_autofree Injection *injection = g_new(Injection, 1);
    *injection = (Injection){.tracee = tracee, .cpu = tracee->cpu, .calls_left = count};
    uint64_t entry;
    if (!exchange_signal_mask(PTRACE_GETSIGMASK, tracee, &injection->signal_mask, error) ||
        !write_code(injection, calls, &entry, error))
        return NULL;
    /* Signals are blocked only once the thread is bound for the code that unblocks them. */
    CpuState diverted = tracee->cpu;
    cpu_set_pc(&diverted, entry);
    if (!tracee_set_cpu(tracee, &diverted, error) ||
        !exchange_signal_mask(PTRACE_SETSIGMASK, tracee, &(uint64_t){UINT64_MAX}, error))
        return NULL;
    return g_steal_pointer(&injection);
}

bool injection_step(Injection *injection, uint64_t *result, GError **error)
{
    Tracee *tracee = injection->tracee;
    injection->calls_left--;
    for (int stop = 0; stop < 2 && !injection->is_lost; stop++)
        injection->is_lost = !tracee_run_to_syscall(tracee, error);
    if (injection->is_lost)
        return false;
    long returned = cpu_syscall_result(&tracee->cpu);
    if (result)
        *result = (uint64_t)returned;
    return !kernel_result_is_error(returned) ||
           fail(error, returned == -EEXIST ? SONDE_ERROR_BUSY : SONDE_ERROR_DECLINED,
                "it could not be given memory for probes: %s", g_strerror((int)-returned));
}

void injection_end(Injection *injection)
{
    Tracee *tracee = injection->tracee;
    while (injection->calls_left > 0 && !injection->is_lost)
        injection_step(injection, NULL, NULL);
    if (!injection->is_lost && tracee_settle(tracee, NULL) &&
        exchange_signal_mask(PTRACE_SETSIGMASK, tracee, &injection->signal_mask, NULL) &&
        tracee_set_cpu(tracee, &injection->cpu, NULL))
        process_write(tracee->process, tracee->process->spare_code.start, injection->spare_bytes,
                      sizeof injection->spare_bytes, NULL);
    g_free(injection);
}

#include "arch/x86_64/syscall_code.h"

#include "arch/x86_64/assembly.h"
#include "base/kernel.h"

#include <signal.h>
#include <sys/syscall.h>

enum {
    SYSCALL_INSTRUCTION_BYTES = 2,
    STACK_ALIGNMENT = 16
};

static const ZydisRegister arg_registers[SYSCALL_ARG_COUNT] = {RDI, RSI, RDX, R10, R8, R9};

/* Registers that already hold the right value are left alone, since the code has to fit in a page's spare end. */
static void emit_syscall(Emitter *code, const Syscall *call, const Syscall *previous, uint64_t text_addr)
{
    for (size_t i = 0; i < SYSCALL_ARG_COUNT; i++) {
        uint64_t arg = call->args[i];
        if (arg == SYSCALL_ARG_KEPT)
            emit(code, MOV, reg(arg_registers[i]), reg(RBX));
        else if (arg == SYSCALL_ARG_TEXT)
            emit(code, LEA, reg(arg_registers[i]), mem_at(text_addr));
        else if (!previous || previous->args[i] != arg)
            emit(code, MOV, reg(arg_registers[i]), imm((int64_t)arg));
    }
    emit(code, MOV, reg(EAX), imm(call->number));
    emit_bare(code, SYSCALL);
    if (call->keep)
        emit(code, MOV, reg(RBX), reg(RAX));
}

static void emit_set_signal_mask(Emitter *code, uint64_t mask_addr)
{
    emit(code, MOV, reg(RDI), imm(SIG_SETMASK));
    emit(code, LEA, reg(RSI), mem_at(mask_addr));
    emit(code, XOR, reg(EDX), reg(EDX));
    emit(code, MOV, reg(R10), imm(sizeof(uint64_t)));
    emit(code, MOV, reg(EAX), imm(SYS_rt_sigprocmask));
    emit_bare(code, SYSCALL);
}

/* The state in which the kernel would let the thread go on: an interrupted system call is made again. */
static CpuState as_resumed(CpuState cpu)
{
    if (cpu_syscall(&cpu) != NO_SYSCALL && kernel_will_restart(cpu_syscall_result(&cpu))) {
        cpu.rax = cpu_syscall_result(&cpu) == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : cpu.orig_rax;
        cpu.rip -= SYSCALL_INSTRUCTION_BYTES;
    }
    return cpu;
}

uint64_t emit_syscalls(Emitter *code, const Syscall *calls, size_t count, const char *text, uint64_t signal_mask,
                       const CpuState *cpu)
{
    static const ZydisRegister used[] = {RBX, RCX, RDX, RSI, RDI, R8, R9, R10, R11};
    CpuState resumed = as_resumed(*cpu);
    uint64_t mask_addr = emitter_addr(code);
    emit_word(code, signal_mask);
    uint64_t pc_addr = emitter_addr(code);
    emit_word(code, resumed.rip);
    uint64_t text_addr = emitter_addr(code);
    emit_bytes(code, text, strlen(text) + 1);

    uint64_t entry_addr = emitter_addr(code);
    emit_save_all(code, used, G_N_ELEMENTS(used));
    for (size_t i = 0; i < count; i++)
        emit_syscall(code, &calls[i], i > 0 ? &calls[i - 1] : NULL, text_addr);
    emit_set_signal_mask(code, mask_addr);
    emit_restore_all(code, used, G_N_ELEMENTS(used));
    emit(code, MOV, reg(RAX), imm((int64_t)resumed.rax));
    emit(code, JMP, mem_at(pc_addr));
    return entry_addr;
}

/* rbx holds the bytes moved so far. The kernel leaves the flags in r11 and the return address in rcx; so does this. */
void emit_finish_transfer(Emitter *code)
{
    Label moved = emitter_new_label(code);
    emit_bare(code, SYSCALL);
    emit(code, TEST, reg(RAX), reg(RAX));
    emit_branch(code, IF_NOT_NEGATIVE, moved);
    emit(code, XOR, reg(EAX), reg(EAX));
    emitter_bind(code, moved);
    emit(code, ADD, reg(RAX), reg(RBX));
    emit_push(code, R11);
    emit_bare(code, POPFQ);
    emit_pop(code, RBX);
    emit_pop(code, RSI);
    emit_pop(code, RDX);
    emit_pop(code, RCX);
    emit_pop(code, RSP);
    emit(code, JMP, reg(RCX));
}

bool cpu_is_finishing_transfer(const CpuState *cpu, uint64_t code_addr)
{
    return cpu->rip == code_addr || cpu->rip == code_addr + SYSCALL_INSTRUCTION_BYTES;
}

TransferFrame cpu_open_transfer_frame(CpuState *cpu, size_t extra_bytes)
{
    TransferFrame frame = {.saved = {cpu->rbx, cpu->rsi, cpu->rdx}, .return_pc = cpu->rip, .return_sp = cpu->rsp};
    cpu->rsp = (cpu->rsp - RED_ZONE_BYTES - extra_bytes - sizeof frame) & ~(uint64_t)(STACK_ALIGNMENT - 1);
    cpu->rbx = 0;
    return frame;
}

void cpu_continue_transfer(CpuState *cpu, uint64_t code_addr, uint64_t second, uint64_t third)
{
    cpu->rbx += cpu->rax;
    cpu->rax = cpu->orig_rax;
    cpu->rsi = second;
    cpu->rdx = third;
    cpu_set_pc(cpu, code_addr);
}

void cpu_leave_transfer_frame(CpuState *cpu, const TransferFrame *frame)
{
    cpu->rbx = frame->saved[0];
    cpu->rip = frame->return_pc;
    cpu->rsp = frame->return_sp;
}

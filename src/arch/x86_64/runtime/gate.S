/* See gate.h. This also has the little of libc that Zydis and the compiler call. */
#include "arch/x86_64/runtime/guest.h"

#include <sys/syscall.h>

#define NEAR_SLOTS 12
#define STACK_REPAIR_BYTES 5 /* with which a continuation starts, and gate_unpaired_return after its nop */
#define FLAGS_UNFIT_FOR_C 0x40400 /* the direction, and the check of alignment */

    .intel_syntax noprefix
    .text

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro export name
    .globl \name
    .type \name, @function
\name:
.endm

/* Applies `step` to each register that the program keeps, and its number. */
.macro each_register step
    \step rax, 0
    \step rcx, 1
    \step rdx, 2
    \step rbx, 3
    \step rbp, 5
    \step rsi, 6
    \step rdi, 7
    \step r8, 8
    \step r9, 9
    \step r12, 12
    \step r13, 13
    \step r14, 14
    \step r15, 15
    \step rsp, 4
.endm

.macro save name, number
    mov gs:[8 * \number], \name
.endm

.macro restore name, number
    mov \name, gs:[8 * \number]
.endm

.macro use_own_stack
    mov rsp, gs:[GUEST_SELF]
    lea rsp, [rsp + GUEST_STACK_TOP]
.endm

.macro load_system_call
    mov rax, [rdi]
    mov rsi, [rdi + 16]
    mov rdx, [rdi + 24]
    mov r10, [rdi + 32]
    mov r8, [rdi + 40]
    mov r9, [rdi + 48]
    mov rdi, [rdi + 8]
.endm

label gate_redirected_return
    mov rcx, r11
    jmp .Lenter_with_cursor_stored

label gate_unpaired_return
    nop /* CONTINUATION_IN_RUNTIME leads past this */
    mov [rsp - 8], r10

/* That goes on here. A callee that pops its arguments, as JavaScript's do, returns from above its slot. The nearest open slot below is
 * moved up, and its continuation sees whether it is the right one. */
label gate_popping_return
    mov gs:[GUEST_SPILL], rcx
    lea r11d, [rsp - 8]
    .rept NEAR_SLOTS
    lea r11d, [r11 - 8]
    mov ecx, gs:[2 * r11 + GUEST_RETURNS + 8]
    jrcxz 1f
    jmp .Lmove_slot
1:
    .endr
    mov rcx, gs:[GUEST_SPILL]
    jmp .Lenter_with_cursor_stored
.Lmove_slot:
    mov gs:[GUEST_TARGET], r10
    mov r10, gs:[2 * r11 + GUEST_RETURNS]
    mov dword ptr gs:[2 * r11 + GUEST_RETURNS + 8], 0
    lea r11d, [rsp - 8]
    mov gs:[2 * r11 + GUEST_RETURNS], r10
    mov gs:[2 * r11 + GUEST_RETURNS + 8], ecx
    lea r11, [rip + gate_unpaired_return]
    lea r11, [r11 + rcx + STACK_REPAIR_BYTES]
    mov r10, gs:[GUEST_TARGET]
    mov rcx, gs:[GUEST_SPILL]
    jmp r11
label gate_returns_end

label gate_lookup_miss
    mov gs:[GUEST_EXIT], ecx
    mov rcx, gs:[GUEST_SPILL]
    mov rax, gs:[GUEST_SECOND_SPILL]
    jmp .Lenter

label gate_stale
    add al, 127
    sahf
    mov rax, gs:[GUEST_SPILL]
label gate_exit
    mov gs:[GUEST_EXIT], r10d
.Lenter:
    mov gs:[GUEST_CURSOR], r11
.Lenter_with_cursor_stored:
    mov gs:[GUEST_TARGET], r10
    each_register save
    use_own_stack
    pushfq
    pop qword ptr gs:[GUEST_FLAGS]
    test dword ptr gs:[GUEST_FLAGS], FLAGS_UNFIT_FOR_C
    jz 1f
    call gate_clear_flags
1:  mov rdi, gs:[GUEST_SELF]
    call runtime_dispatch

label gate_leave
    use_own_stack
    cmp dword ptr gs:[GUEST_HAS_SIGNAL], 0
    jne 1f
    push qword ptr gs:[GUEST_FLAGS]
    popfq
    mov r11, gs:[GUEST_CURSOR]
    each_register restore
    jmp qword ptr gs:[GUEST_RESUME]
1:  int3
    jmp gate_leave
label gate_leave_end

label gate_clear_flags
    push 0
    popfq
    ret

label gate_syscall
    load_system_call
    cmp dword ptr gs:[GUEST_HAS_SIGNAL], 0
    jne gate_syscall_restart
    syscall
label gate_syscall_made
    ret
label gate_syscall_restart
    mov rax, GATE_RESTART
    ret

label gate_clone
    push rbx
    push rbp
    mov rbx, rsi
    mov rbp, rdx
    load_system_call
    syscall
    test rax, rax
    jz 1f
    pop rbp
    pop rbx
    ret
1:  mov rdi, rbx
    call rbp

label gate_end_thread
    mov dword ptr [rdi], 0
    mov edi, esi
    mov eax, SYS_exit
    syscall

label gate_sigreturn
    mov rsp, rdi
label gate_restorer
    mov eax, SYS_rt_sigreturn
    syscall

/* The image's entry. The program's stack is left untouched. */
export runtime_entry
    mov rsi, rsp
    lea rsp, [rip + first_stack_top]
    call runtime_start

export memcpy
    mov rax, rdi
    mov rcx, rdx
    rep movsb
    ret

export memset
    mov r8, rdi
    mov eax, esi
    mov rcx, rdx
    rep stosb
    mov rax, r8
    ret

/* What the image needs and lacks is bound to this. */
export runtime_missing
    ud2

    .bss
    .balign 16
    .skip 0x20000
first_stack_top:

    .section .note.GNU-stack, "", @progbits

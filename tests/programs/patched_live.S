/* Functions that threads are likely to be inside when a patch arrives. patched_live.c drives them. */
#include "function.inc"

/* long calls_at_once(long (*callee)(void)): the callee's return address lies three bytes in. */
        .p2align 4
function calls_at_once
        save %rbx
        call *%rdi
        add $1000, %rax
        restore %rbx
        ret
end calls_at_once

/* long loads_at_once(const long *): a fault leaves a signal frame whose PC lies one byte in. */
        .p2align 4
function loads_at_once
        save %rbx
        mov (%rdi), %rax
        add $1000, %rax
        restore %rbx
        ret
end loads_at_once

/* long single_bytes(long a, long b) is a - b - 1. Skipping or repeating an instruction near either end shows. */
        .p2align 4
function single_bytes
        save %rdi
        save %rsi
        restore %rdx
        restore %rax
        clc
        cmc
        sbb %rdx, %rax
        save %rax
        save %rdx
        restore %rax
        restore %rdx
        xchg %edx, %eax
        cltq
        ret
end single_bytes

/* long guards_red_zone(long turns): fills the 128 bytes below the stack pointer and checks them again and again.
 * Returns 0 if they held and the stack was aligned as the ABI says. */
        .p2align 4
function guards_red_zone
        lea 8(%rsp), %rax
        and $15, %eax
        movabs $0x5a5a5a5a5a5a5a5a, %rdx
        .irp slot, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
        mov %rdx, -8 * \slot(%rsp)
        .endr
1:      .irp slot, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
        mov -8 * \slot(%rsp), %rcx
        xor %rdx, %rcx
        or %rcx, %rax
        .endr
        dec %rdi
        jnz 1b
        ret
end guards_red_zone

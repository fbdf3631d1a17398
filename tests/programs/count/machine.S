/* See machine.h. */
#include "../function.inc"

#define FLAGS machine + 128
#define VECTORS machine+192
#define LOW_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_NUMBERS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

        .macro load_one move, register, place
        \move \place(%rip), %\register
        .endm

        .macro store_one move, register, place
        \move %\register, \place(%rip)
        .endm

        .macro each_general action
        offset = 0
        .irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        \action mov, \register, "machine + offset"
        offset = offset + 8
        .endr
        .endm

/* The level is in esi. The masks lie just before the vectors. */
        .macro each_vector action, base
        cmp $1, %esi
        ja 2f
        je 1f
        .irp n, LOW_NUMBERS
        \action movdqu, xmm\n, "\base + 64 * \n"
        .endr
        jmp 3f
1:      .irp n, LOW_NUMBERS
        \action vmovdqu, ymm\n, "\base + 64 * \n"
        .endr
        jmp 3f
2:      .irp n, LOW_NUMBERS, HIGH_NUMBERS
        \action vmovdqu64, zmm\n, "\base + 64 * \n"
        .endr
        .irp n, 1, 2, 3, 4, 5, 6, 7
        \action kmovq, k\n, "\base - 64 + 8 * \n"
        .endr
3:
        .endm

function machine_run
        .irp register, rbx, rbp, r12, r13, r14, r15, rsi
        save %\register
        .endr
        mov %rsp, own_stack(%rip)
        mov %rdi, code(%rip)
        each_vector load_one, VECTORS
        push FLAGS(%rip)
        popf
        each_general load_one
        jmp *code(%rip)

        .globl machine_stop
machine_stop:
        each_general store_one
        mov own_stack(%rip), %rsp
        pushf
        pop FLAGS(%rip)
        cld
        restore %rsi
        each_vector store_one, VECTORS
        .irp register, r15, r14, r13, r12, rbp, rbx
        restore %\register
        .endr
        ret
end machine_run

function machine_spoil_vectors
        mov %edi, %esi
        each_vector load_one, "rubbish + 64"
        ret
end machine_spoil_vectors

        .section .rodata
rubbish:
        .fill 33 * 64, 1, 0x5a

        .bss
        .p2align 6
        .globl machine
machine:
        .skip 192 + 32 * 64
own_stack:
        .skip 8
code:
        .skip 8

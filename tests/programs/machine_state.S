/* Callers that load all of some part of the machine's state, call a function that leaves it alone, and store it. */
#include "function.inc"

        .p2align 4
function touches_nothing
        .rept 4
        save %rax
        restore %rax
        .endr
        ret
end touches_nothing

/* void carry_general(const uint64_t in[16], uint64_t out[16]): the flags, then every register but rsp. */
        .p2align 4
function carry_general
        .irp register, rbx, rbp, r12, r13, r14, r15, rsi
        save %\register
        .endr
        save (%rdi)
        popf
        .cfi_adjust_cfa_offset -8
        .set .Lslot, 1
        .irp register, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15, rdi
        mov 8 * .Lslot(%rdi), %\register
        .set .Lslot, .Lslot + 1
        .endr
        call touches_nothing
        xchg %rdi, (%rsp)
        .set .Lslot, 1
        .irp register, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        mov %\register, 8 * .Lslot(%rdi)
        .set .Lslot, .Lslot + 1
        .endr
        restore 8*15(%rdi)
        pushf
        pop (%rdi)
        cld
        .irp register, r15, r14, r13, r12, rbp, rbx
        restore %\register
        .endr
        ret
end carry_general

#define LOW_16 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_16 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

/* void carry_avx(const void *in, void *out): ymm0-15. */
        .p2align 4
function carry_avx
        .irp n, LOW_16
        vmovdqu 32 * \n(%rdi), %ymm\n
        .endr
        call touches_nothing
        .irp n, LOW_16
        vmovdqu %ymm\n, 32 * \n(%rsi)
        .endr
        vzeroupper
        ret
end carry_avx

/* void carry_avx512(const void *in, void *out): zmm0-31, then k0-7. */
        .p2align 4
function carry_avx512
        .irp n, LOW_16, HIGH_16
        vmovdqu64 64 * \n(%rdi), %zmm\n
        .endr
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7
        kmovw 2048 + 2 * \n(%rdi), %k\n
        .endr
        call touches_nothing
        .irp n, LOW_16, HIGH_16
        vmovdqu64 %zmm\n, 64 * \n(%rsi)
        .endr
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7
        kmovw %k\n, 2048 + 2 * \n(%rsi)
        .endr
        vzeroupper
        ret
end carry_avx512

/* Sets the carry flag if the argument is below 500. */
        .p2align 4
function answers_in_carry
        cmp $500, %edi
        ret
end answers_in_carry

        .p2align 4
function is_below_500
        call answers_in_carry
        setc %al
        ret
end is_below_500

/* void copy_backwards(char *last_to, const char *last_from, size_t size): a call lies between std and cld. */
        .p2align 4
function copy_backwards
        std
        call copies_by_direction_flag
        cld
        ret
end copy_backwards

        .p2align 4
function copies_by_direction_flag
        mov %rdx, %rcx
        rep movsb
        ret
end copies_by_direction_flag

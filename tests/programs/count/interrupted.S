/* Routines for signals to land in, whose instructions interrupted.c can count. */
#include "../function.inc"

#include <sys/syscall.h>

/* read(2), in three instructions. */
function reads_directly
        mov $SYS_read, %eax
        .globl read_instruction
read_instruction:
        syscall
        ret
end reads_directly

/* Four instructions. */
function mixes
        adc %r10, %r11
        xchg %r10, %r11
        lea 1(%r10), %r10
        ret
end mixes

function passes_on
        jmp mixes
end passes_on

/* Takes a number of turns and calls `mixes` three times in each, with the carry live throughout. It runs 7
 * instructions, and 7 for each turn. */
function keeps_mixing
        lea mixes(%rip), %rsi
        lea 2f(%rip), %rdx
        mov %rdi, %r10
        xor %r11d, %r11d
        mov %rdi, -16(%rsp)
1:      call mixes
        call *%rsi
        call passes_on
        jmp *%rdx
2:      xchg %r11, -16(%rsp)
        dec %rdi
        jnz 1b
        mov %r10, %rax
        ret
end keeps_mixing

/* Adds vector registers in a ring, under masks, rdi times. It is for machine_run(). */
function sums_vectors
1:      vpaddq %zmm31, %zmm0, %zmm0{%k1}
        vpaddq %zmm0, %zmm7, %zmm7{%k2}
        vpaddq %zmm7, %zmm15, %zmm15{%k3}
        vpaddq %zmm15, %zmm16, %zmm16{%k4}
        vpaddq %zmm16, %zmm31, %zmm31{%k7}
        dec %rdi
        jnz 1b
        jmp machine_stop
end sums_vectors

/* Only a signal ends these. */
function spins_directly
1:      jmp 1b
end spins_directly

function spins_indirectly
        lea 1f(%rip), %rax
1:      jmp *%rax
end spins_indirectly

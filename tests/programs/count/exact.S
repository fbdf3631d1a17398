/* A whole program without libc. The comment on each instruction says how often it runs, worked out by hand, and the
 * tests read it from there. So a line holds one instruction, and no other line comes inside a basic block. */
#include "../function.inc"

#include <sys/syscall.h>

#define SIGILL 4
#define SIGSEGV 11
#define SIGINFO_AND_RESTORER 0x04000004
#define READ_AND_WRITE 3
#define CONTEXT_PC 168
#define MILLION 1000000

function _start
        call handles_faults             /* runs 1 */
        mov $10, %edi                   /* runs 1 */
        call sums_odd_numbers           /* runs 1 */
        mov $3, %edi                    /* runs 1 */
        call sums_odd_numbers           /* runs 1 */
        call nests_loops                /* runs 1 */
        call dispatches                 /* runs 1 */
        call copies_strings             /* runs 1 */
        call retries_a_store            /* runs 1 */
        call has_instruction_skipped    /* runs 1 */
        call leaves_a_block_early       /* runs 1 */
        mov $SYS_exit_group, %eax       /* runs 1 */
        xor %edi, %edi                  /* runs 1 */
        syscall                         /* runs 1 */
        ud2                             /* runs 0 */
end _start

function sums_odd_numbers
        xor %eax, %eax                  /* runs 2 */
1:      test $1, %dil                   /* runs 13 */
        jz 2f                           /* runs 13 */
        add %edi, %eax                  /* runs 7 */
2:      dec %edi                        /* runs 13 */
        jnz 1b                          /* runs 13 */
        ret                             /* runs 2 */
end sums_odd_numbers

function nests_loops
        mov $1000, %edx                 /* runs 1 */
1:      mov $70, %ecx                   /* runs 1000 */
2:      inc %r10                        /* runs 70000 */
        loop 2b                         /* runs 70000 */
        jrcxz 3f                        /* runs 1000 */
        nop                             /* runs 0 */
3:      dec %edx                        /* runs 1000 */
        jnz 1b                          /* runs 1000 */
        ret                             /* runs 1 */
end nests_loops

/* Each case falls into the next. */
function dispatches
        mov $9, %ecx                    /* runs 1 */
1:      mov %ecx, %eax                  /* runs 9 */
        and $3, %eax                    /* runs 9 */
        jmp *cases(, %rax, 8)           /* runs 9 */
.Lzero: inc %r11                        /* runs 2 */
.Lone:  inc %r11                        /* runs 5 */
.Ltwo:  inc %r11                        /* runs 7 */
.Lrest: loop 1b                         /* runs 9 */
        ret                             /* runs 1 */
end dispatches

function copies_strings
        mov $buffer, %esi               /* runs 1 */
        mov $buffer + MILLION, %edi     /* runs 1 */
        xor %ecx, %ecx                  /* runs 1 */
        rep movsb                       /* runs 1 */
        inc %ecx                        /* runs 1 */
        rep movsb                       /* runs 1 */
        mov $MILLION - 1, %ecx          /* runs 1 */
        rep movsb                       /* runs 1 */
        ret                             /* runs 1 */
end copies_strings

function retries_a_store
        mov $5, %ebx                    /* runs 1 */
1:      xor %edx, %edx                  /* runs 5 */
        call protects_page              /* runs 5 */
        inc %r10                        /* runs 5 */
        mov %r10, page(%rip)            /* runs 5 */
        dec %ebx                        /* runs 5 */
        jnz 1b                          /* runs 5 */
        ret                             /* runs 1 */
end retries_a_store

function has_instruction_skipped
        mov $1f, %ebx                   /* runs 1 */
        ud2                             /* runs 0 */
1:      nop                             /* runs 1 */
        ret                             /* runs 1 */
end has_instruction_skipped

function leaves_a_block_early
        mov $1f, %ebx                   /* runs 1 */
        xor %ecx, %ecx                  /* runs 1 */
        movaps 1(%rcx), %xmm0           /* runs 0 */
        nop                             /* runs 0 */
        nop                             /* runs 0 */
1:      ret                             /* runs 1 */
end leaves_a_block_early

/* The protection is in edx. */
function protects_page
        mov $SYS_mprotect, %eax         /* runs 10 */
        mov $page, %edi                 /* runs 10 */
        mov $4096, %esi                 /* runs 10 */
        syscall                         /* runs 10 */
        ret                             /* runs 10 */
end protects_page

/* Mends a fault on the page. After any other, the program goes on at the address in rbx. */
function on_fault
        cmpq $page, 16(%rsi)            /* runs 7 */
        jne 1f                          /* runs 7 */
        mov $READ_AND_WRITE, %edx       /* runs 5 */
        jmp protects_page               /* runs 5 */
1:      mov %rbx, CONTEXT_PC(%rdx)      /* runs 2 */
        ret                             /* runs 2 */
end on_fault

function returns_from_signal
        mov $SYS_rt_sigreturn, %eax     /* runs 7 */
        syscall                         /* runs 7 */
end returns_from_signal

function handles_faults
        mov $action, %esi               /* runs 1 */
        xor %edx, %edx                  /* runs 1 */
        mov $8, %r10d                   /* runs 1 */
        mov $SIGSEGV, %edi              /* runs 1 */
        mov $SYS_rt_sigaction, %eax     /* runs 1 */
        syscall                         /* runs 1 */
        mov $SIGILL, %edi               /* runs 1 */
        mov $SYS_rt_sigaction, %eax     /* runs 1 */
        syscall                         /* runs 1 */
        ret                             /* runs 1 */
end handles_faults

        .section .rodata
action:
        .quad on_fault, SIGINFO_AND_RESTORER, returns_from_signal, 0
cases:
        .quad .Lzero, .Lone, .Ltwo, .Lrest

        .bss
        .p2align 12
page:
        .skip 4096
buffer:
        .skip 2 * MILLION

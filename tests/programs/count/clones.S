/* What C can't say about starting a thread or a process. */
#include "../function.inc"

#include <sys/syscall.h>

/* Makes the call whose number is in rdi, with the next two arguments. The child calls the function in rcx, on whatever
 * stack it has, and exits with the result. The parent's return address waits in a register, as in libc's vfork. */
function clones_and_calls
        mov %rdi, %rax
        mov %rsi, %rdi
        mov %rdx, %rsi
        mov %rcx, %r9
        pop %r8
        .cfi_adjust_cfa_offset -8
        syscall
        test %rax, %rax
        jz 1f
        save %r8
        ret
1:      call *%r9
        mov %eax, %edi
        mov $SYS_exit, %eax
        syscall
end clones_and_calls

/* Takes the thread's rseq area and an array, and adds one to this CPU's element without a lock. */
function increments_restartably
1:      lea .Lsection(%rip), %rax
        mov %rax, 8(%rdi)
.Lstart:
        mov 4(%rdi), %ecx
        mov (%rsi, %rcx, 8), %rax
        inc %rax
        mov %rax, (%rsi, %rcx, 8)
.Lcommitted:
        ret
        .long 0x53053053 /* the signature that glibc registers */
.Laborted:
        jmp 1b
end increments_restartably

        .data
        .p2align 5
.Lsection:
        .quad 0, .Lstart, .Lcommitted - .Lstart, .Laborted

/* A whole program whose metrics are known. The comments say how often each instruction runs. */
#include "../function.inc"

#include <sys/syscall.h>

function _start
        mov $1000, %ebx                 /* 1 */
1:      lea targets(%rip), %rax         /* 1000, down to the jnz */
        mov %ebx, %ecx
        and $3, %ecx
        call *(%rax,%rcx,8)
        lea stores(%rip), %rax
        call *%rax
        call malloc
        dec %ebx
        jnz 1b
        mov $4, %edi                    /* 1, as are the rest */
        call descends
        mov $SYS_exit_group, %eax
        xor %edi, %edi
        syscall
end _start

function loads                          /* 500 */
        mov slot(%rip), %rdx
        ret
end loads

function adds_doubles                   /* 250 */
        addsd %xmm1, %xmm0
        ret
end adds_doubles

function adds_vectors                   /* 250 */
        paddd %xmm1, %xmm0
        ret
end adds_vectors

function stores                         /* 1000 */
        mov %rax, slot(%rip)
        ret
end stores

function malloc                         /* 1000 */
        ret
end malloc

function descends
        dec %edi                        /* 4 */
        jz 1f
        call descends                   /* 3 */
1:      ret                             /* 4 */
end descends

        .data
targets: .quad loads, loads, adds_doubles, adds_vectors
slot:   .quad 0

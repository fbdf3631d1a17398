/* Functions whose first five bytes mean something else at another address. */
#include "function.inc"

        .p2align 4
function compares_global
        cmpq $5, global_word(%rip)
        sete %al
        movzbl %al, %eax
        ret
end compares_global

        .p2align 4
function branches_at_once
        test %edi, %edi
        jz 1f
        mov $11, %eax
        ret
1:      mov $22, %eax
        ret
end branches_at_once

        .p2align 4
function skips_on_zero
        jrcxz 1f
        mov $33, %eax
        ret
1:      mov $44, %eax
        ret
end skips_on_zero

        .p2align 4
function loads_first
        mov (%rdi), %rax
        add $1, %rax
        ret
end loads_first

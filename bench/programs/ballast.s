# 200 MB of code that never runs: 400,000 functions, each with a name, unwind rules, a loop and calls.
        .macro function
        .type ballast_\@, @function
ballast_\@:
        .cfi_startproc
        push %rbx
        .cfi_adjust_cfa_offset 8
1:      .rept 18
        mov 8(%rdi), %rax
        add %rax, %rbx
        mov %rbx, 24(%rsp)
        lea 74565(%rdi), %rsi
        imul $1000, %rsi, %rax
        .endr
        call ballast_\@ - 512
        dec %rbx
        jnz 1b
        pop %rbx
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
        .size ballast_\@, . - ballast_\@
        .balign 512
        .endm

        .text
        .balign 512
        .fill 512, 1, 0xcc
        .rept 400000
        function
        .endr

        .section .note.GNU-stack, "", @progbits

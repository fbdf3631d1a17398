/* Brackets for a function in assembly. They add no padding: neighbours touch unless the file aligns them. */
        .macro function name
        .globl \name
        .type \name, @function
\name:
        .cfi_startproc
        .endm

        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

/* Push and pop that keep the unwind rules right. */
        .macro save register
        push \register
        .cfi_adjust_cfa_offset 8
        .endm

        .macro restore register
        pop \register
        .cfi_adjust_cfa_offset -8
        .endm

        .section .note.GNU-stack, "", @progbits
        .text

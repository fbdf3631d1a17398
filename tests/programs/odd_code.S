/* Functions laid out to trap a patcher. Most take an int and return one; odd_code.c says what each should give. */
#include "function.inc"

/* Loops that branch back into the first five bytes. */
        .p2align 4
function loops_to_offset_3
        xor %rax, %rax
1:      add $2, %eax
        dec %edi
        jnz 1b
        ret
end loops_to_offset_3

        .p2align 4
function loops_to_offset_0
1:      add $2, %esi
        dec %edi
        jnz 1b
        mov %esi, %eax
        ret
end loops_to_offset_0

/* The same from far away, where the branch is not among the instructions next to the entry. */
        .p2align 4
function loops_from_afar
        xor %rax, %rax
1:      .rept 100
        inc %eax
        .endr
        dec %edi
        jnz 1b
        ret
end loops_from_afar

/* One function enters another three bytes in, as glibc's mempcpy enters memcpy. */
        .p2align 4
function shared_body
        mov %rdi, %rax
.Lshared_body_rest:
        add $1000, %eax
        ret
end shared_body

        .p2align 4
        .skip 4096, 0xcc
function enters_shared_body
        lea 7(%rdi), %eax
        jmp .Lshared_body_rest
end enters_shared_body

/* Bodies of one to four bytes, each followed by `gap`. */
        .macro tiny_functions prefix, gap:vararg
        .p2align 4
function \prefix\()_1
        ret
end \prefix\()_1
        \gap
function \prefix\()_2
        xchg %edi, %eax
        ret
end \prefix\()_2
        \gap
function \prefix\()_3
        mov %edi, %eax
        ret
end \prefix\()_3
        \gap
function \prefix\()_4
        lea 1(%rdi), %eax
        ret
end \prefix\()_4
        \gap
function \prefix\()_neighbour
        lea 1000(%rdi), %eax
        ret
end \prefix\()_neighbour
        .endm

        tiny_functions tight
        tiny_functions nop_padded, .p2align 4
        tiny_functions trap_padded, .p2align 4, 0xcc

/* Four cases three bytes apart, and a fifth that is a bare ret. */
        .macro close_cases prefix
\prefix\()0:
        mov $10, %al
        ret
\prefix\()1:
        mov $11, %al
        ret
\prefix\()2:
        add $4, %eax
\prefix\()3:
        add $2, %eax
\prefix\()4:
        ret
        .endm

        .p2align 4
function close_switch
        xor %eax, %eax
        cmp $4, %edi
        ja .Lcase4
        mov %edi, %edi
        lea .Lcase_offsets(%rip), %rdx
        movslq (%rdx, %rdi, 4), %rcx
        add %rdx, %rcx
        jmp *%rcx
        close_cases .Lcase
end close_switch

        .p2align 4
function close_goto
        xor %eax, %eax
        mov %edi, %edi
        lea .Llabel_addresses(%rip), %rdx
        jmp *(%rdx, %rdi, 8)
        close_cases .Llabel
end close_goto

/* No table at all: the target is the first label plus three times the argument. */
        .p2align 4
function close_arithmetic
        xor %eax, %eax
        lea (%rdi, %rdi, 2), %edi
        lea .Lstep0(%rip), %rdx
        add %rdi, %rdx
        jmp *%rdx
        close_cases .Lstep
end close_arithmetic

        .section .rodata
        .p2align 2
.Lcase_offsets:
        .irp n, 0, 1, 2, 3, 4
        .long .Lcase\n - .Lcase_offsets
        .endr

        .section .data.rel.ro, "aw"
        .p2align 3
.Llabel_addresses:
        .quad .Llabel0, .Llabel1, .Llabel2, .Llabel3, .Llabel4

        .text

/* Tables that look like padding, straight after a ret that is a branch target and so has no room before it. */
        .macro read_table_byte table
        lea \table(%rip), %rdx
        xor %eax, %eax
        cmp $8, %edi
        jae 1f
        mov %edi, %edi
        movzbl (%rdx, %rdi), %eax
1:      ret
        .endm

        .p2align 4
function table_inside
        read_table_byte 2f
2:      .fill 8, 1, 0x90
end table_inside

        .p2align 4
function table_outside
        read_table_byte 2f
end table_outside
2:      .fill 8, 1, 0xcc

/* This table follows a three-byte function, and another function reads it. */
        .p2align 4
function table_owner
        mov %edi, %eax
        ret
end table_owner
.Lowned_table:
        .fill 13, 1, 0x90

function table_reader
        read_table_byte .Lowned_table
end table_reader

/* A routine with no size and no unwind entry. It is entered by a jump, with one operand on top of the stack and
 * one below it, and leaves through r11. */
        .p2align 4
function uses_private_routine
        lea 1f(%rip), %r11
        save %rdi
        movq $100, -8(%rsp)
        jmp private_routine
        .cfi_adjust_cfa_offset -8
1:      ret
end uses_private_routine

        .p2align 4
        .globl private_routine
        .type private_routine, @function
private_routine:
        mov -8(%rsp), %rcx
        pop %rax
        add %rcx, %rax
        jmp *%r11

/* Calls within the first five bytes. Each returns what its callee does. */
        .p2align 4
function calls_pointer_at_once
        save %rbx
        call *%rsi
        restore %rbx
        ret
end calls_pointer_at_once

        .p2align 4
function calls_directly_at_once
        save %rbx
        call tight_neighbour
        restore %rbx
        ret
end calls_directly_at_once

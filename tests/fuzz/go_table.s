# A seed with the least of Go's table of functions. A real Go program is too large to fuzz.
    .text
    .globl _start
_start:
    call 1f
1:  ret
2:
    .section .gopclntab, "a"
table:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 2, 0, _start, names - table, 0, 0, 0, functions - table
names:
    .asciz "main.main", "main.work"
functions:
    .long 0, 3f - functions, 1b - _start, 4f - functions, 2b - _start, 0
3:  .long 0, 0
4:  .long 1b - _start, 10

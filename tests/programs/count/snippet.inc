/* Enters a few instructions in the table that snippets.c runs. They start with noise in every register and in
 * `scratch`, which is 512 bytes long, and may leave anything anywhere. */
#include "../function.inc"

        .macro snippet group, name
        .pushsection .rodata
.Lgroup\@:
        .asciz "\group"
.Lname\@:
        .asciz "\name"
        .popsection
        .pushsection snippets, "aw"
        .quad .Lgroup\@, .Lname\@, \name
        .popsection
        function \name
        .endm

        .macro done name
        jmp machine_stop
        end \name
        .endm

/* A whole snippet on one line. Semicolons part its instructions. */
        .macro brief group, name, instructions
        snippet \group, \name
        \instructions
        done \name
        .endm

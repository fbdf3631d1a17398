/* Calls and jumps whose exact form matters. trees.c names those that are scenarios. */
#include "../function.inc"

function returns
        ret
end returns

/* The calls are at offsets 0, 5 and 10. */
function two_sites
        call returns
        call calls_thrice
        call calls_thrice
        ret
end two_sites

function calls_thrice
        mov $3, %ecx
1:      call returns
        loop 1b
        ret
end calls_thrice

function jumps_directly
        nop
        jmp returns
end jumps_directly

function jumps_if_odd
        test $1, %cl
        jnz returns
        ret
end jumps_if_odd

function jumps_indirectly
        lea jumps_directly(%rip), %rax
        jmp *%rax
end jumps_indirectly

function tail_calls
        mov $5, %ecx
1:      call jumps_directly
        call jumps_if_odd
        call jumps_indirectly
        loop 1b
        call afterwards
        ret
end tail_calls

function has_side_door
        nop
.Lside_door:
        call returns
        ret
end has_side_door

function uses_side_door
        jmp .Lside_door
end uses_side_door

function loops_to_entry
1:      dec %ecx
        jnz 1b
        ret
end loops_to_entry

function other_jumps
        call uses_side_door
        mov $9, %ecx
        call loops_to_entry
        call afterwards
        ret
end other_jumps

function finds_own_address
        call 1f
1:      pop %rax
        call returns
        ret
end finds_own_address

function call_and_pop
        mov $4, %ecx
1:      call finds_own_address
        loop 1b
        call afterwards
        ret
end call_and_pop

function returns_into_another
        lea returns(%rip), %rax
        save %rax
        ret
end returns_into_another

function returns_into_itself
        lea 1f(%rip), %rax
        save %rax
        ret
        .cfi_adjust_cfa_offset -8
1:      call returns
        ret
end returns_into_itself

function push_and_return
        mov $4, %ecx
1:      call returns_into_another
        call returns_into_itself
        loop 1b
        call afterwards
        ret
end push_and_return

/* Jumps to rax. */
function retpoline
        call 2f
1:      pause
        lfence
        jmp 1b
2:      mov %rax, (%rsp)
        ret
end retpoline

function retpolines
        mov $4, %ecx
1:      lea jumps_directly(%rip), %rax
        call retpoline
        loop 1b
        call afterwards
        ret
end retpolines

function drops_its_caller
        add $8, %rsp
        ret
end drops_its_caller

function is_dropped
        call drops_its_caller
        ud2
end is_dropped

function skipped_return
        call is_dropped
        call afterwards
        ret
end skipped_return

/* The trap is at offset 1. */
function traps
        nop
        ud2
        ret
end traps

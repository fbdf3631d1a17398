/* Transfers of control, each of which must keep the flags, the registers and the red zone. */
#include "snippet.inc"

function only_returns
        ret
end only_returns

function returns_with_prefix
        rep ret
end returns_with_prefix

function keeps_return_address
        mov (%rsp), %r9
        ret
end keeps_return_address

function drops_two_arguments
        mov 8(%rsp), %rax
        ret $16
end drops_two_arguments

function skips_inline_data
        pop %rsi
        mov (%rsi), %edi
        lea 4(%rsi), %rsi
        push %rsi
        ret
end skips_inline_data

function jumps_onward
        jmp only_returns
end jumps_onward

        brief transfers, direct_call, "call keeps_return_address"
        brief transfers, backward_flag_across_a_call, "std; call only_returns"
        brief transfers, backward_flag_across_a_jump, "std; lea 1f(%rip), %rax; jmp *%rax; ud2; 1:"
        brief transfers, tail_call, "call jumps_onward"
        brief transfers, call_relative_pointer, "call *callee_pointer(%rip)"
        brief transfers, call_top_of_stack, "push callee_pointer(%rip); call *(%rsp); pop %rax"
        brief transfers, call_slot_of_return_address, "push callee_pointer(%rip); pop %rax; call *-8(%rsp)"
        brief transfers, jump_through_red_zone, "lea 1f(%rip), %rax; mov %rax, -128(%rsp); jmp *-128(%rsp); ud2; 1:"
        brief transfers, return_with_immediate, "push %r10; push %r11; call drops_two_arguments"
        brief transfers, return_past_data, "call skips_inline_data; .long 0x06060606"
        brief transfers, call_then_pop, "call 1f; 1: pop %r10"
        brief transfers, push_then_return, "lea 1f(%rip), %r11; push %r11; ret; ud2; 1:"
        brief transfers, prefixed_transfers, "bnd call returns_with_prefix; lea 1f(%rip), %rax; notrack jmp *%rax; ud2; 1:"
        brief transfers, system_call_leaves_pc_and_flags, "mov $-1, %rax; syscall"
        brief transfers, flags_through_the_stack, "pushf; pop %r10; call only_returns; push %r10; popf"
        brief transfers, frame_instructions, "enter $32, $0; mov %rbp, %r11; leave"

        .irp register, rax, rcx, rdx, r10, r11
        brief transfers, call_\register, "mov callee_pointer(%rip), %\register; call *%\register"
        brief transfers, call_at_\register, "lea callee_pointer(%rip), %\register; call *(%\register)"
        brief transfers, jump_\register, "lea 1f(%rip), %\register; jmp *%\register; ud2; 1:"
        .endr

/* A block that seems to overwrite the flags, but doesn't, or not all of them. */
        brief transfers, shift_by_zero, "mov $0, %ecx; jmp 1f; 1: shl %cl, %rax"
        brief transfers, shift_by_masked_zero, "jmp 1f; 1: shl $32, %eax"
        brief transfers, increment_keeps_carry, "call only_returns; inc %rax"
        brief transfers, empty_comparison, "mov $0, %ecx; jmp 1f; 1: repe cmpsb"

        .irp condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
        brief transfers, branch_\condition, "j\condition 1f; not %r10; 1:"
        .endr

        brief counted_loops, loop_five_times, "mov $5, %ecx; 1: lea 3(%r10), %r10; loop 1b"
        brief counted_loops, loop_on_itself, "mov $100, %ecx; 1: loop 1b"
        brief counted_loops, loop_while_equal, "mov $9, %ecx; 1: cmp $9, %ecx; loope 1b"
        brief counted_loops, loop_until_equal, "mov $9, %ecx; 1: cmp $4, %ecx; loopne 1b"
        brief counted_loops, loop_on_low_half, "movabs $0x700000003, %rcx; 1: not %r11; addr32 loop 1b"
        brief counted_loops, skip_on_zero, "mov $0, %ecx; jrcxz 1f; not %r11; 1:"
        brief counted_loops, stay_on_high_half, "movabs $1 << 32, %rcx; jrcxz 1f; not %r11; 1:"
        brief counted_loops, skip_on_low_half, "movabs $1 << 32, %rcx; jecxz 1f; not %r11; 1:"

/* As glibc once did for a program with one thread. Both ways are taken. */
snippet overlaps, jump_past_lock_prefix
        mov $6, %ecx
1:      test $1, %cl
        jz 2f
        lock
2:      xadd %r10, scratch(%rip)
        loop 1b
done jump_past_lock_prefix

/* The immediate is `not %eax` and `jmp 2f`. */
        brief overlaps, jump_into_immediate, "1: mov $0x02ebd0f7, %ebx; jmp 1b + 1; 2:"
        brief overlaps, rubbish_after_a_taken_branch, "stc; jc 1f; .byte 0x06, 0x62, 0xf7, 0xff; 1:"
        brief overlaps, long_straight_line, ".rept 3000; lea 1(%r10, %r11), %r10; .endr"

        .data
callee_pointer:
        .quad keeps_return_address

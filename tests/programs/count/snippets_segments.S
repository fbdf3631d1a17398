/* A program's own use of the FS and GS bases, which a translator wants for itself. */
#include "snippet.inc"

#include <asm/prctl.h>
#include <sys/syscall.h>

/* Defines a macro that calls arch_prctl, with the argument in rsi. */
        .macro request name, number
        .macro \name
        mov $\number, %edi
        mov $SYS_arch_prctl, %eax
        syscall
        .endm
        .endm

        request get_fs, ARCH_GET_FS
        request set_fs, ARCH_SET_FS
        request get_gs, ARCH_GET_GS
        request set_gs, ARCH_SET_GS

        .macro point_gs_at_scratch
        lea scratch(%rip), %rsi
        set_gs
        .endm

function reads_both_segments
        mov %fs:8, %r8
        mov %gs:16, %r9
        ret
end reads_both_segments

function reads_gs
        mov %gs:16, %r9
        ret
end reads_gs

        brief segments, gs_starts_at_zero, "lea scratch(%rip), %rsi; mov %gs:8(%rsi), %r10; get_gs"
        brief segments, gs_reads_back, "point_gs_at_scratch; get_gs"
        brief segments, gs_absolute, "point_gs_at_scratch; mov %gs:8, %r10; add %r11, %gs:24; mov %gs:33, %ah; movabs %gs:40, %al"
        brief segments, gs_indexed, "point_gs_at_scratch; mov $16, %r10d; mov $3, %r11d; add %gs:8(%r10, %r11, 8), %r10"
        brief segments, gs_short_address, "point_gs_at_scratch; mov $-8, %r10; mov %gs:16(%r10d), %r11"
        brief segments, gs_relative, "mov $24, %esi; set_gs; mov %gs:scratch(%rip), %r10"
        brief segments, gs_ignored_by_lea, "point_gs_at_scratch; .byte 0x65; lea 8(%rbx), %r10"
        brief segments, gs_push_and_pop, "point_gs_at_scratch; push %gs:8; pop %gs:48"
        brief segments, gs_call, "point_gs_at_scratch; lea reads_gs(%rip), %rax; mov %rax, %gs:0; call *%gs:0"
        brief segments, gs_jump, "point_gs_at_scratch; lea 1f(%rip), %rax; mov %rax, %gs:0; jmp *%gs:0; ud2; 1:"
        brief segments, gs_sse, "point_gs_at_scratch; paddq %gs:32, %xmm1"
        brief segments, gs_refuses_kernel_address, "point_gs_at_scratch; mov $-4096, %rsi; set_gs; mov %gs:8, %r10"

snippet segments, fs_moved_and_put_back
        point_gs_at_scratch
        lea own_fs(%rip), %rsi
        get_fs
        lea scratch + 64(%rip), %rsi
        set_fs
        call reads_both_segments
        add %r10, %fs:24
        mov own_fs(%rip), %rsi
        set_fs
        mov $0, %esi
done fs_moved_and_put_back

        brief segment_strings, gs_load_string, "point_gs_at_scratch; mov $8, %esi; lodsq %gs:(%rsi)"
        brief segment_strings, gs_copy_string, "point_gs_at_scratch; lea 256(%rsi), %rdi; mov $8, %esi; mov $40, %ecx; rep movsb %gs:(%rsi), (%rdi)"

        brief base_instructions, gs_written, "lea scratch(%rip), %r10; wrgsbase %r10; call reads_gs; rdgsbase %r11; mov %r10, %rsi; get_gs"
        brief base_instructions, gs_read, "point_gs_at_scratch; rdgsbase %r10; rdgsbase %ebx"
        brief base_instructions, gs_low_half, "wrgsbase %r11d; rdgsbase %rax"

snippet base_instructions, fs_written_and_put_back
        rdfsbase %r12
        lea scratch(%rip), %r10
        wrfsbase %r10
        wrgsbase %r10
        call reads_both_segments
        lea 32(%r10), %rsi
        get_fs
        rdfsbase %r11
        wrfsbase %r12
        mov $0, %r12d
done fs_written_and_put_back

        .bss
own_fs:
        .skip 8

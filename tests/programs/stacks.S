#include "function.inc"

/* Never called. Its last byte has a different frame size from the next function's first, so an unwinder that steps
 * back a byte from a faulting PC, as it would from a return address, goes astray. */
function ends_with_large_frame
        sub $1000, %rsp
        .cfi_adjust_cfa_offset 1000
        ud2
end ends_with_large_frame

/* long faults_at_once(const long *) */
function faults_at_once
        mov (%rdi), %rax
        ret
end faults_at_once

/* The address of the PLT stub for getppid. */
function getppid_stub
        lea getppid@PLT(%rip), %rax
        ret
end getppid_stub

/* Ways up a stack where unwind rules alone don't lead: in code that has none, and for a blocked thread, of which the
 * kernel shows no frame pointer. A guess is believed only if it arrives just after a call. */
#pragma once

#include "binary/guess.h"
#include "target/stack_walk.h"

/* In runtime addresses. Generated code can't be looked at, so any address in it passes for a call. */
CallSite guess_call_in_space(const AddressSpace *space, uint64_t return_addr);

/* For a frame whose rules need the frame pointer: searches the stack for that. */
UnwindStep guess_step_with_rules(const AddressSpace *space, const Frame *frame, Registers *registers,
                                 StackReader *memory);

/* By the function's own way to its return. */
UnwindStep guess_step_by_code(const AddressSpace *space, const Frame *frame, Registers *registers, StackReader *memory);

UnwindStep guess_step_by_frame_pointer(const AddressSpace *space, Registers *registers, StackReader *memory,
                                       bool came_by_frame_pointer);

/* Whether a frame that led nowhere is libc's calling of `main`, or of a thread's function. */
bool guess_is_root(const Frame *frame);

/* Whether it is where one of Go's stacks begins. Nothing marks those but their names. */
bool guess_is_go_root(const Frame *frame);

/* Finds the caller of a function that blocks with its return address in the link register, which /proc doesn't show.
 *
 * That caller has saved a return address of its own, and the call before it says which function the caller is. Its
 * call of the blocked function is believed if its unwind rules lead from there to that saved address. */
#pragma once

#include "target/stack_walk.h"

/* Sets the link register. `memory` has to reach the PLT's slots too. */
bool guess_link(const AddressSpace *space, const Frame *frame, Registers *registers, StackReader *memory);

/* Where a method's instructions lie once its probes are in. */
#pragma once

#include "classfile/class_file.h"

typedef struct {
    bool is_instruction;
    uint32_t label;       /* where jumps now go: to the probe before it, if there is one */
    uint32_t instruction; /* the instruction itself */
} Move;

typedef struct {
    const Method *method;
    Move *moves;        /* by old offset. The end of the code counts as an instruction */
    uint32_t guard_end; /* the target of the guard's branch, or 0 */
    bool keeps_frame;   /* in a long local after the method's own */
} Layout;

static inline bool layout_has_instruction(const Layout *layout, uint64_t offset)
{
    return offset <= layout->method->code.left && layout->moves[offset].is_instruction;
}

/* The code in a counted profile is that of x86-64, for which this build has no decoder. */
#include "arch/disassembly.h"
#include "arch/instruction_kind.h"

#include <glib.h>

bool instruction_classify(G_GNUC_UNUSED const uint8_t *bytes, G_GNUC_UNUSED size_t available,
                          G_GNUC_UNUSED InstructionKind *kind)
{
    return false;
}

bool instruction_format(G_GNUC_UNUSED const uint8_t *bytes, G_GNUC_UNUSED size_t available, G_GNUC_UNUSED uint64_t addr,
                        G_GNUC_UNUSED InstructionText *text)
{
    return false;
}

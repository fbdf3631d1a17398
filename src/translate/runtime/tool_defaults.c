/* What a tool may leave out. */
#include "translate/runtime/tool.h"

#define DEFAULT __attribute__((weak))

DEFAULT uint64_t tool_limit_block(UNUSED Thread *thread, const CodePlace *place, UNUSED uint64_t addr)
{
    return place->end_addr;
}

DEFAULT void tool_emit_before(UNUSED Copier *copier, UNUSED const Block *block, UNUSED const BlockText *text,
                              UNUSED unsigned step)
{
}

DEFAULT void tool_emit_after(UNUSED Copier *copier, UNUSED const Block *block, UNUSED unsigned step)
{
}

DEFAULT void tool_emit_landing(UNUSED RawCode *code)
{
}

DEFAULT void tool_attend(UNUSED Thread *thread)
{
}

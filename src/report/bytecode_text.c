#include "report/bytecode_text.h"

#include <glib.h>
#include <inttypes.h>

enum {
    CASES_LISTED = 6
};

static void append_cases(GString *out, const Bytecode *bytecode)
{
    for (uint32_t i = 1; i < MIN(bytecode->target_count, CASES_LISTED + 1); i++)
        g_string_append_printf(out, " %d: %" PRId64 ",", bytecode_case_key(bytecode, i), bytecode_target(bytecode, i));
    if (bytecode->target_count > CASES_LISTED + 1)
        g_string_append(out, " …,");
    g_string_append(out, " default:");
}

char *bytecode_format(const Bytecode *bytecode, const char *named)
{
    GString *out = g_string_new(opcodes[bytecode->opcode].name);
    if (bytecode_is_switch(bytecode))
        append_cases(out, bytecode);
    if (named)
        g_string_append_printf(out, " %s", named);
    else if (bytecode_names_constant(bytecode))
        g_string_append_printf(out, " #%d", bytecode->operand);
    else if (bytecode->target_count > 0)
        g_string_append_printf(out, " %" PRId64, bytecode_target(bytecode, 0));
    else if (bytecode->form != FORM_PLAIN && bytecode->form != FORM_IMPLIED_LOCAL)
        g_string_append_printf(out, " %d", bytecode->operand);
    if (bytecode->form == FORM_INCREMENT || bytecode->form == FORM_DIMENSIONS)
        g_string_append_printf(out, ", %d", bytecode->second);
    return g_string_free(out, FALSE);
}

#include "translate/stops.h"

#include "arch/instruction.h"

static const char *const causes[STOP_REASON_COUNT] = {
    [STOP_UNKNOWN_INSTRUCTION] = "an instruction that sonde can't decode",
    [STOP_UNSUPPORTED_INSTRUCTION] = "an instruction that sonde can't translate",
    [STOP_UNREADABLE_CODE] = "code that can't be read",
    [STOP_TRAP_FLAG] = "its own use of the trap flag",
    [STOP_MAPS_OVER_TRANSLATOR] = "a system call that changes the mapping of the translator's own memory",
    [STOP_NO_MEMORY] = "a lack of memory or address space (lower --max-contexts, or lift ulimit -v)",
    [STOP_CACHE_FULL] = "more code than the translator's 2 GB can hold",
    [STOP_OWN_FAULT] = "a fault in the translator, as where code is unmapped while it runs",
};

static void append_place(GString *text, Atlas *atlas, pid_t tid, uint64_t addr)
{
    CodeMapping mapping = tid ? atlas_describe(atlas, tid, addr) : (CodeMapping){0};
    Module *module =
        mapping.pieces ? atlas_module(atlas, ((const PieceTable *)store_pointer(mapping.pieces))->module) : NULL;
    const Function *function = module ? module_function_at(module, addr - mapping.bias) : NULL;
    g_string_append_printf(text, " at 0x%" G_GINT64_MODIFIER "x", addr);
    if (function)
        g_string_append_printf(text, " in %s", function_name(function));
}

static void append_instruction(GString *text, const Request *request)
{
    size_t size = MIN(request->text_bytes, INSTRUCTION_MAX_BYTES);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%s%02x", i == 0 ? ", with the bytes " : " ", request->text[i]);
}

void stop_note(Session *session, Atlas *atlas, pid_t tid, const Request *request)
{
    StopReason reason = request->reason < STOP_REASON_COUNT ? request->reason : STOP_OWN_FAULT;
    g_autoptr(GString) text = g_string_new(causes[reason]);
    if (request->addr && reason != STOP_OWN_FAULT)
        append_place(text, atlas, tid, request->addr);
    else if (request->addr)
        g_string_append_printf(text, " (at its offset 0x%" G_GINT64_MODIFIER "x)", request->addr - IMAGE_ADDR);
    append_instruction(text, request);
    if (!session->has_failed)
        draft_set_text(session->draft, "stopped_by", text->str);
    session->has_failed = true;
    g_autofree char *what = g_strdup_printf("the rest of thread %d's process", tid ?: request->tid);
    g_string_prepend(text, "it was ended by ");
    draft_add_skipped(session->draft, what, text->str);
}

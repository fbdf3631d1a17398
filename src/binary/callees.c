/* What counts is what the compiler believed, since it put unrelated code after each call that it knew not to return.
 * So a function with a return anywhere in it may return, whether or not that can be reached. */
#include "binary/callees.h"

#include "binary/by_addr.h"
#include "binary/functions.h"
#include "binary/unwind.h"

#include <fnmatch.h>

enum {
    MOST_TAIL_CALLS = 16,
    MOST_STUB_INSTRUCTIONS = 3,
};

struct Callees {
    Module *module;
    GArray *imports;
    GHashTable *verdicts; /* by the address of the code, or of the import's slot */
};

/* Names that only the system's libraries may use. */
static const char *const reserved_enders[] = {
    "_exit",
    "_Exit",
    "__assert",
    "__assert_fail",
    "__assert_perror_fail",
    "__stack_chk_fail",
    "__chk_fail",
    "__fortify_fail",
    "__libc_fatal",
    "__libc_start_main",
    "_longjmp",
    "__longjmp",
    "__longjmp_chk",
    "__libc_siglongjmp",
    "__pthread_unwind_next",
    "_dl_signal_error",
    "_dl_signal_exception",
    "_dl_fatal_printf",
    "_Unwind_Resume",
    "__cxa_throw*",
    "__cxa_rethrow",
    "__cxa_bad_*",
    "__cxa_call_unexpected",
    "__cxa_call_terminate",
    "__cxa_pure_virtual",
    "__cxa_deleted_virtual",
    "_ZSt[0-9][0-9]__throw_*",
    "_ZNSt3__1[0-9][0-9]__throw_*",
    "_ZSt9terminatev",
    "_ZSt10unexpectedv",
    "_ZSt17rethrow_exception*",
    "_ZSt21__glibcxx_assert_fail*",
    "_gfortran_runtime_error*",
    "_gfortran_os_error*",
    "_gfortran_stop_*",
    "_gfortran_error_stop_*",
    "_gfortran_abort",
    "_gfortran_exit_i[48]",
    "__ubsan_handle_*_abort",
    "_Py_FatalError*",
};

/* A program may have its own function of such a name. */
static const char *const imported_enders[] = {
    "exit",      "quick_exit",    "abort", "longjmp", "siglongjmp", "pthread_exit",
    "thrd_exit", "err",           "errx",  "verr",    "verrx",      "g_assertion_message_expr",
    "Py_Exit",   "Py_FatalError",
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(patterns[i], name, MIN(strcspn(patterns[i], "*["), 4)) == 0 && fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool is_reserved_ender(const char *name)
{
    return name[0] == '_' && matches_any(name, reserved_enders, G_N_ELEMENTS(reserved_enders));
}

static Returning judge_library_name(const char *name)
{
    if (is_reserved_ender(name) || matches_any(name, imported_enders, G_N_ELEMENTS(imported_enders)))
        return NEVER_RETURNS;
    return g_str_equal(name, "error") || g_str_equal(name, "error_at_line") ? RETURNS_IF_ZERO : MAY_RETURN;
}

static Returning judge_target(Callees *callees, const Instruction *transfer, int depth);
static Returning judge_code(Callees *callees, uint64_t addr, int depth);

static Returning judge_slot(Callees *callees, uint64_t slot_addr, int depth)
{
    size_t count = by_addr_count_up_to(callees->imports, slot_addr);
    const Import *import = count ? &g_array_index(callees->imports, Import, count - 1) : NULL;
    if (!import || import->slot_addr != slot_addr)
        return MAY_RETURN;
    return import->own_addr ? judge_code(callees, import->own_addr, depth) : judge_library_name(import->name);
}

static Returning judge_stub(Callees *callees, uint64_t addr, int depth)
{
    Instruction instruction;
    for (int i = 0; i < MOST_STUB_INSTRUCTIONS && module_decode_at(callees->module, addr, &instruction); i++) {
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_JUMP_INDIRECT ? judge_target(callees, &instruction, depth) : MAY_RETURN;
        addr = instruction_end(&instruction);
    }
    return MAY_RETURN;
}

static bool may_return_at(Callees *callees, const Function *function, const Instruction *instruction, int depth)
{
    if (instruction->flow == FLOW_JUMP_INDIRECT && !instruction->pc_operand)
        return !unwind_has_frame_at(callees->module, instruction->addr);
    bool leaves = instruction->flow == FLOW_JUMP_INDIRECT ||
                  (instruction_is_direct_jump(instruction) && !function_holds(function, instruction->target));
    return instruction->flow == FLOW_RETURN || (leaves && judge_target(callees, instruction, depth) != NEVER_RETURNS);
}

static bool part_may_return(Callees *callees, const Function *function, Range part, int depth)
{
    bool runs_on = false;
    Instruction instruction;
    for (uint64_t addr = part.start; addr < part.end; addr = instruction_end(&instruction)) {
        if (!module_decode_at(callees->module, addr, &instruction) ||
            may_return_at(callees, function, &instruction, depth))
            return true;
        if (!instruction.is_filler || addr == part.start)
            runs_on = instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH;
    }
    return runs_on;
}

static Returning judge_function(Callees *callees, const Function *function, int depth)
{
    size_t count;
    const Symbol *symbols = function_symbols(function, &count);
    for (size_t i = 0; i < count; i++)
        if (is_reserved_ender(symbols[i].name))
            return NEVER_RETURNS;
    for (size_t i = 0; i < FUNCTION_MAX_PARTS; i++)
        if (part_may_return(callees, function, function->parts[i], depth))
            return MAY_RETURN;
    return NEVER_RETURNS;
}

static Returning judge_code(Callees *callees, uint64_t addr, int depth)
{
    const Function *function = module_function_at(callees->module, addr);
    return function && !function->is_plt ? judge_function(callees, function, depth) : judge_stub(callees, addr, depth);
}

static Returning judge_target(Callees *callees, const Instruction *transfer, int depth)
{
    uint64_t addr = transfer->target ?: transfer->pc_operand;
    void *key = GSIZE_TO_POINTER(addr);
    Returning verdict = GPOINTER_TO_UINT(g_hash_table_lookup(callees->verdicts, key));
    if (verdict || !addr || depth == MOST_TAIL_CALLS)
        return verdict ?: MAY_RETURN;
    g_hash_table_insert(callees->verdicts, key, GUINT_TO_POINTER(MAY_RETURN)); /* for a cycle of tail calls */
    verdict = transfer->target ? judge_code(callees, addr, depth + 1) : judge_slot(callees, addr, depth + 1);
    g_hash_table_insert(callees->verdicts, key, GUINT_TO_POINTER(verdict));
    return verdict;
}

Returning callees_judge(Callees *callees, const Instruction *call)
{
    return judge_target(callees, call, 0);
}

Callees *callees_new(Module *module)
{
    Callees *callees = g_new(Callees, 1);
    *callees = (Callees){module, imports_load(module), g_hash_table_new(NULL, NULL)};
    return callees;
}

void callees_free(Callees *callees)
{
    g_array_unref(callees->imports);
    g_hash_table_unref(callees->verdicts);
    g_free(callees);
}

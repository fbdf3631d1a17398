/* Steps a program one instruction at a time, noting the registers at each call and signal. At every instruction,
 * unwinding must give back exactly what was noted. */
#include "binary/unwind.h"

#include "fixture.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    MAX_INSTRUCTION_BYTES = 15,
    MAX_FRAMES_ABOVE_MAIN = 5,
};

typedef struct {
    Range runtime_addrs;
    uint64_t bias;
    Module *module;
} Mapping;

typedef struct {
    StackReader stack;
    pid_t pid;
    uint64_t stack_floor; /* as in a sample, nothing below the stack pointer can be read */
    GArray *mappings;
    GArray *callers; /* of Registers, outermost first; all are known in an interrupted frame */
    size_t signal_count;
} Tracer;

typedef Module *ModuleOpener(const char *path);

static uint64_t peek(const Tracer *tracer, uint64_t runtime_addr)
{
    errno = 0;
    return (uint64_t)ptrace(PTRACE_PEEKDATA, tracer->pid, runtime_addr, NULL);
}

static bool read_stack_word(StackReader *reader, uint64_t runtime_addr, uint64_t *word)
{
    const Tracer *tracer = (const Tracer *)reader;
    *word = peek(tracer, runtime_addr);
    return errno == 0 && runtime_addr >= tracer->stack_floor;
}

static Registers registers_of(const Tracer *tracer)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, tracer->pid, NULL, &r), 0);
    return (Registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
                        r.r14, r.r15, r.rip},
                       REGISTERS_ALL};
}

static int wait_for_stop(const Tracer *tracer)
{
    int status;
    assert_int_equal(waitpid(tracer->pid, &status, 0), tracer->pid);
    assert_true(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

static Module *open_vdso(const Tracer *tracer, Range runtime_addrs)
{
    g_autofree uint64_t *image = g_malloc(range_size(runtime_addrs));
    for (size_t i = 0; i < range_size(runtime_addrs) / sizeof *image; i++)
        image[i] = peek(tracer, runtime_addrs.start + i * sizeof *image);
    return module_open_image(image, range_size(runtime_addrs), "[vdso]", NULL);
}

static void read_mappings(Tracer *tracer, ModuleOpener *open_file)
{
    g_autofree char *maps = g_strdup_printf("/proc/%d/maps", tracer->pid);
    g_auto(GStrv) lines = lines_of("sed -nE 's/^(.*)-(.*) r-xp ([^ ]*) [^ ]* [^ ]* +/\\1 \\2 \\3 /p' \"$1\"", maps);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 4);
        Mapping mapping = {.runtime_addrs = {hex(fields[0]), hex(fields[1])}};
        if (g_str_equal(fields[3], "[vdso]"))
            mapping.module = open_vdso(tracer, mapping.runtime_addrs);
        else if (g_path_is_absolute(fields[3]))
            mapping.module = open_file(fields[3]);
        else
            continue;
        uint64_t addr;
        assert_true(module_addr_of_code_offset(mapping.module, hex(fields[2]), &addr));
        mapping.bias = mapping.runtime_addrs.start - addr;
        g_array_append_val(tracer->mappings, mapping);
    }
}

static void run_to_breakpoint(Tracer *tracer, const char *path)
{
    tracer->pid = fork();
    if (tracer->pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl(path, path, NULL);
        _exit(1);
    }
    assert_int_equal(wait_for_stop(tracer), SIGTRAP);
    ptrace(PTRACE_SETOPTIONS, tracer->pid, NULL, PTRACE_O_EXITKILL);
    ptrace(PTRACE_CONT, tracer->pid, NULL, NULL);
    assert_int_equal(wait_for_stop(tracer), SIGTRAP);
}

static void note_call(Tracer *tracer, Registers caller)
{
    caller.value[REGISTER_PC] = peek(tracer, caller.value[REGISTER_SP]);
    caller.value[REGISTER_SP] += sizeof(uint64_t);
    caller.known = REGISTERS_CALLEE_SAVED | 1 << REGISTER_SP | 1 << REGISTER_PC;
    g_array_append_val(tracer->callers, caller);
}

static bool was_call(const Tracer *tracer, const Registers *before, const Registers *after)
{
    uint64_t top = peek(tracer, after->value[REGISTER_SP]);
    return after->value[REGISTER_SP] == before->value[REGISTER_SP] - sizeof top && top != after->value[REGISTER_PC] &&
           top - before->value[REGISTER_PC] <= MAX_INSTRUCTION_BYTES;
}

static bool is_back_in_caller(const Tracer *tracer, const Registers *now)
{
    if (tracer->callers->len == 0)
        return false;
    const Registers *caller = &g_array_index(tracer->callers, Registers, tracer->callers->len - 1);
    return now->value[REGISTER_PC] == caller->value[REGISTER_PC] &&
           now->value[REGISTER_SP] == caller->value[REGISTER_SP];
}

static void step_instruction(Tracer *tracer)
{
    Registers before = registers_of(tracer);
    ptrace(PTRACE_SINGLESTEP, tracer->pid, NULL, NULL);
    int signal = wait_for_stop(tracer);
    Registers after = registers_of(tracer);
    if (signal != SIGTRAP) {
        g_array_append_val(tracer->callers, after);
        ptrace(PTRACE_SINGLESTEP, tracer->pid, NULL, signal);
        assert_int_equal(wait_for_stop(tracer), SIGTRAP);
        note_call(tracer, registers_of(tracer));
        tracer->signal_count++;
    } else if (is_back_in_caller(tracer, &after)) {
        g_array_set_size(tracer->callers, tracer->callers->len - 1);
    } else if (was_call(tracer, &before, &after)) {
        note_call(tracer, after);
    }
}

static UnwindStep unwind_frame(Tracer *tracer, Registers *registers, UnwindStep last_step)
{
    uint64_t runtime_addr = registers->value[REGISTER_PC] - (last_step == UNWIND_CALLER);
    for (size_t i = 0; i < tracer->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(tracer->mappings, Mapping, i);
        if (range_holds(mapping->runtime_addrs, runtime_addr))
            return unwind_step(mapping->module, runtime_addr - mapping->bias, registers, &tracer->stack);
    }
    return UNWIND_NO_RULES;
}

static void assert_stack_unwinds(Tracer *tracer)
{
    Registers registers = registers_of(tracer);
    uint64_t pc = registers.value[REGISTER_PC];
    tracer->stack_floor = registers.value[REGISTER_SP];
    UnwindStep step = UNWIND_INTERRUPTED;
    for (size_t depth = tracer->callers->len; depth-- > 0;) {
        const Registers *noted = &g_array_index(tracer->callers, Registers, depth);
        step = unwind_frame(tracer, &registers, step);
        if (step != (noted->known == REGISTERS_ALL ? UNWIND_INTERRUPTED : UNWIND_CALLER))
            fail_msg("from %#" PRIx64 ", the step to depth %zu gave %d", pc, depth, step);
        for (int number = 0; number < REGISTER_COUNT; number++)
            if ((noted->known >> number & 1) &&
                (!(registers.known >> number & 1) || registers.value[number] != noted->value[number]))
                fail_msg("from %#" PRIx64 ", register %d is wrong at depth %zu", pc, number, depth);
    }
    for (int i = 0; i < MAX_FRAMES_ABOVE_MAIN && step == UNWIND_CALLER; i++)
        step = unwind_frame(tracer, &registers, step);
    assert_int_equal(step, UNWIND_ROOT);
}

static void assert_every_instruction_unwinds(const char *path, ModuleOpener *open_file)
{
    require_file(path);
    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(Registers));
    Tracer tracer = {.stack = {read_stack_word}, .mappings = mappings, .callers = callers};
    run_to_breakpoint(&tracer, path);
    read_mappings(&tracer, open_file);
    while (callers->len == 0)
        step_instruction(&tracer);
    for (; callers->len > 0; step_instruction(&tracer))
        assert_stack_unwinds(&tracer);
    assert_int_equal(tracer.signal_count, 1);
    kill(tracer.pid, SIGKILL);
    waitpid(tracer.pid, NULL, 0);
    for (size_t i = 0; i < mappings->len; i++)
        module_free(g_array_index(mappings, Mapping, i).module);
}

static void every_instruction_unwinds(void **state)
{
    assert_every_instruction_unwinds(*state, open_module);
}

static void section_headers_are_not_needed(void **state)
{
    assert_every_instruction_unwinds(*state, open_without_section_headers);
}

static bool read_nothing(G_GNUC_UNUSED StackReader *reader, G_GNUC_UNUSED uint64_t runtime_addr,
                         G_GNUC_UNUSED uint64_t *word)
{
    return false;
}

static void a_step_that_cannot_be_taken_changes_nothing(void **state)
{
    g_autoptr(Module) module = open_module(*state);
    const Registers original = {.value = {[REGISTER_SP] = 4096}, .known = REGISTERS_ALL};
    Registers registers = original;
    StackReader stack = {read_nothing};
    uint64_t with_rules = function_entry(function_named(module, "outer"));
    uint64_t without_rules = function_entry(function_named(module, "bare_routine"));
    assert_int_equal(unwind_step(module, with_rules, &registers, &stack), UNWIND_FAILED);
    assert_int_equal(unwind_step(module, without_rules, &registers, &stack), UNWIND_NO_RULES);
    assert_memory_equal(registers.value, original.value, sizeof original.value);
    assert_int_equal(registers.known, original.known);
}

static void frames_are_known_where_readelf_shows_them(G_GNUC_UNUSED void **state)
{
    g_autoptr(Module) libc = open_module(LIBC_PATH);
    g_auto(GStrv) rows = lines_of("readelf -wN -wF \"$1\" | awk '/ CIE / {skip = 1} / FDE / {skip = 0} "
                                  "!skip && $2 ~ /^r[sb]p[+]/ && $NF == \"c-8\" {print $1, $2}'",
                                  LIBC_PATH);
    assert_true(g_strv_length(rows) > 10000);
    for (char **row = rows; *row; row++) {
        /* So that more addresses are asked about than the cache can hold. */
        for (uint64_t before = 1; before < 8; before++)
            unwind_has_frame_at(libc, hex(*row) - before);
        if (unwind_has_frame_at(libc, hex(*row)) == g_str_has_suffix(*row, " rsp+8"))
            fail_msg("wrong at %s", *row);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON(every_instruction_unwinds, "frames-bfd"),
        TEST_ON(every_instruction_unwinds, "frames-bfd-fixed"),
        TEST_ON(every_instruction_unwinds, "frames-gold"),
        TEST_ON(every_instruction_unwinds, "frames-gold-fixed"),
        TEST_ON(every_instruction_unwinds, "frames-lld"),
        TEST_ON(every_instruction_unwinds, "frames-lld-fixed"),
        TEST_ON(every_instruction_unwinds, "frames-mold"),
        TEST_ON(every_instruction_unwinds, "frames-mold-fixed"),
        TEST_ON(every_instruction_unwinds, "frames-static"),
        TEST_ON(every_instruction_unwinds, "frames-clang"),
        TEST_ON(every_instruction_unwinds, "frames-debug-frame"),
        TEST_ON(section_headers_are_not_needed, "frames-bfd"),
        TEST_ON(a_step_that_cannot_be_taken_changes_nothing, "sample-bfd"),
        cmocka_unit_test(frames_are_known_where_readelf_shows_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Asks an ELF file all that src/binary can tell: its symbols, rules, code and DWARF. */
#include "base/scoped.h"
#include "binary/body.h"
#include "binary/elf_file.h"
#include "binary/flow_graph.h"
#include "binary/guess.h"
#include "binary/imports.h"
#include "binary/loops.h"
#include "binary/source.h"
#include "binary/unwind.h"
#include "binary/variables.h"

enum {
    MOST_FUNCTIONS = 48,
    PLACES_IN_FUNCTION = 4,
    MOST_FRAMES = 8,
};

/* Reads a string to its end, under the sanitizer's eye. */
static void touch(const char *text)
{
    g_free(g_strdup(text));
}

static void touch_names(G_GNUC_UNUSED const Function *function, const char *name, const char *bare_name,
                        G_GNUC_UNUSED void *data)
{
    touch(name);
    touch(bare_name);
}

static bool read_any_word(G_GNUC_UNUSED StackReader *reader, uint64_t runtime_addr, uint64_t *word)
{
    *word = ~runtime_addr;
    return true;
}

static void ask_of_source(Module *module, uint64_t addr)
{
    SourceFrame frames[MOST_FRAMES];
    for (size_t i = source_frames_at(module, addr, frames, MOST_FRAMES); i-- > 0;) {
        touch(frames[i].function);
        g_assert(frames[i].file);
        touch(frames[i].file);
    }
    source_innermost_at(module, addr, frames);
    variables_are_described(module, addr);
    Variable variable;
    unsigned number = addr % 16;
    if (variable_in_frame(module, addr, -8 * (int64_t)number, &variable) ||
        variable_beside_register(module, addr, number, 8, &variable) ||
        variable_in_register(module, addr, number, true, &variable))
        touch(variable.name);
}

static void ask_of_frame(Module *module, uint64_t addr)
{
    unwind_step(module, addr, &(Registers){.known = REGISTERS_ALL}, &(StackReader){read_any_word});
    unwind_has_frame_at(module, addr);
    guess_way_out(module, addr);
    guess_frame_bytes(module, addr);
    guess_call_before(module, addr);
}

static void ask_of_code(const Function *function, References *references, FlowReader *flow)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Body) body = body_analyse(function, references, &error);
    g_assert(!body != !error);
    g_auto(FlowGraph) graph = flow_graph_read(flow, function);
    EACH_ITEM (FlowBlock, block, graph.blocks)
        g_assert(block->loop < (int)graph.loops->len);
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(WeightedAddr));
    EACH_ITEM (FlowBlock, block, graph.blocks)
        g_array_append_vals(weights, &(WeightedAddr){block->addrs.start, 1}, 1);
    loop_find_heavy(function, weights, 1, &(Loop){0});
}

static void ask_of_function(const Function *function)
{
    Range addrs = function->parts[0];
    g_assert(module_function_at(function->module, addrs.end - 1) == function);
    touch(function_name(function));
    function_visit_names(function, touch_names, NULL);
    g_free(module_name_at_entry(function->module, addrs.start));
    source_of_function(function, &(SourceFrame){0});
    source_function_is_inlined_too(function);
    for (unsigned place = 0; place < PLACES_IN_FUNCTION; place++) {
        uint64_t addr = addrs.start + range_size(addrs) / PLACES_IN_FUNCTION * place;
        ask_of_source(function->module, addr);
        if (module_is_native(function->module))
            ask_of_frame(function->module, addr);
    }
}

static void ask_of_data(Module *module, uint64_t code_addr)
{
    size_t count;
    const Segment *segments = module_segments(module, &count);
    for (size_t i = 0; i < MIN(count, MOST_FUNCTIONS); i++) {
        uint64_t addr = segments[i].memory_end - 16;
        g_free(module_variable_name(module, addr));
        variable_at(module, code_addr, addr, &(Variable){0});
        uint8_t page_end[32];
        module_copy_code_page(module, segments[i].addrs.end, page_end, sizeof page_end);
    }
    g_autoptr(GArray) imports = imports_load(module);
    EACH_ITEM (Import, import, imports)
        touch(import->name);
    module_has_text_relocations(module);
    module_is_libc(module);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = module_open_image(bytes, size, "input", &error);
    g_assert(!module != !error);
    if (!module)
        return 0;
    size_t count;
    const Function *functions = module_functions(module, &count);
    References *references = references_new(module);
    g_autoptr(FlowReader) flow = flow_reader_new();
    for (size_t i = 0; i < count; i += 1 + count / MOST_FUNCTIONS) {
        ask_of_function(&functions[i]);
        if (module_is_native(module))
            ask_of_code(&functions[i], references, flow);
    }
    references_free(references);
    ask_of_data(module, count ? function_entry(&functions[count / 2]) : 0);
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

/* A file is full of offsets, so nothing may move. Each section is as likely to change as any other, however small. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(ElfFile) file = elf_file_open_image(bytes, size, "input", NULL);
    if (!file || file->section_count == 0)
        return LLVMFuzzerMutate(bytes, size, most);
    const GElf_Shdr *section = &file->sections[g_rand_int(random) % file->section_count].header;
    const Range parts[] = {
        {0, file->header.e_phoff + file->program_header_count * sizeof(Elf64_Phdr)},
        {file->header.e_shoff, size},
        {section->sh_offset, section->sh_offset + section->sh_size},
    };
    unsigned choice = g_rand_int(random) % 8;
    Range part = parts[MIN(choice, 2)];
    if (part.start >= part.end || part.end > size)
        part = (Range){0, size};
    size_t start = part.start + g_rand_int(random) % range_size(part);
    size_t length = 1U << g_rand_int(random) % 6;
    length = MIN(length, part.end - start);
    LLVMFuzzerMutate(bytes + start, length, length);
    return size;
}

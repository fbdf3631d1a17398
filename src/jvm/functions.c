#include "jvm/functions.h"

#include "base/scoped.h"
#include "classfile/code_tables.h"
#include "jvm/keys.h"
#include "jvm/spelling.h"
#include "profile/draft_rows.h"

struct JavaFunctions {
    Draft *draft;
    GPtrArray *all;
    GHashTable *by_identity;
    GHashTable *by_record;
    GHashTable *modules; /* ids by path */
};

static const ClassFile *file_of(const JavaFunction *function)
{
    return &function->method.class->file;
}

static Name code_of(const JavaFunction *function)
{
    Reader code = function->method.method->code;
    return (Name){(const char *)code.bytes ?: "", code.left};
}

static guint function_hash(gconstpointer function)
{
    return (guint)member_identity(java_method_member(((const JavaFunction *)function)->method));
}

static gboolean function_equal(gconstpointer left, gconstpointer right)
{
    const JavaFunction *a = left;
    const JavaFunction *b = right;
    return a->method.method == b->method.method ||
           (names_equal(file_of(a)->name, file_of(b)->name) &&
            names_equal(a->method.method->name, b->method.method->name) &&
            names_equal(a->method.method->descriptor, b->method.method->descriptor) &&
            names_equal(a->method.class->origin, b->method.class->origin) && names_equal(code_of(a), code_of(b)) &&
            a->method.method->handlers.left == b->method.method->handlers.left);
}

static void function_free(void *data)
{
    JavaFunction *function = data;
    g_array_unref(function->cuts);
    g_array_unref(function->pieces);
    g_array_unref(function->sites);
    g_free(function);
}

JavaFunctions *java_functions_new(Draft *draft)
{
    JavaFunctions *functions = g_new(JavaFunctions, 1);
    *functions = (JavaFunctions){draft, g_ptr_array_new_with_free_func(function_free),
                                 g_hash_table_new(function_hash, function_equal), g_hash_table_new(NULL, NULL),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return functions;
}

void java_functions_free(JavaFunctions *functions)
{
    g_hash_table_unref(functions->by_identity);
    g_hash_table_unref(functions->by_record);
    g_hash_table_unref(functions->modules);
    g_ptr_array_unref(functions->all);
    g_free(functions);
}

static JavaFunction *find_or_add(JavaFunctions *functions, const Library *library, JavaMethod method)
{
    JavaFunction *function = g_hash_table_lookup(functions->by_identity, &(JavaFunction){.method = method});
    if (function)
        return function;
    function = g_new(JavaFunction, 1);
    *function = (JavaFunction){method, library, .cuts = ROWS_OF(uint32_t), ROWS_OF(Piece), ROWS_OF(CallSite)};
    g_ptr_array_add(functions->all, function);
    g_hash_table_add(functions->by_identity, function);
    return function;
}

void java_functions_add_cut(JavaFunctions *functions, const Library *library, StoreRef method_record, uint32_t offset)
{
    JavaMethod method = library_method(library, method_record);
    if (method.class && offset < method.method->code.left)
        g_array_append_val(find_or_add(functions, library, method)->cuts, offset);
}

/* A jar's or a folder's path is as a URL has it. */
static ModuleId module_of(const JavaFunctions *functions, Name origin)
{
    g_autofree char *raw = spelling_from_java(g_strndup(origin.bytes, origin.length));
    if (!*raw)
        return 0;
    ModuleId id = GPOINTER_TO_UINT(g_hash_table_lookup(functions->modules, raw));
    if (id)
        return id;
    g_autofree char *path = g_uri_unescape_string(raw, NULL);
    id = draft_add_module(functions->draft, path ?: raw, NULL);
    g_hash_table_insert(functions->modules, g_steal_pointer(&raw), GUINT_TO_POINTER(id));
    return id;
}

/* Under the folders of its package, as a source tree has it. */
static char *source_path(const ClassFile *file)
{
    const char *slash = memrchr(file->name.bytes, '/', file->name.length);
    Name folders = {file->name.bytes, slash ? (size_t)(slash + 1 - file->name.bytes) : 0};
    if (file->source_file.length == 0)
        return NULL;
    return spelling_from_java(g_strdup_printf("%.*s%.*s", NAME_ARGS(folders), NAME_ARGS(file->source_file)));
}

static Reader code_between(const Method *method, uint32_t offset, uint32_t end)
{
    Reader code = reader_from(method->code, offset);
    return reader_take(&code, end - offset);
}

typedef struct {
    Draft *draft;
    JavaFunction *function;
    const char *source;
    const uint16_t *lines;
    const bool *is_cut;
    LineRow last_line;
    LineId last_line_id;
} Builder;

static LineId line_at(Builder *builder, uint32_t offset)
{
    int line = builder->source ? builder->lines[offset] : 0;
    if (line != builder->last_line.line) {
        builder->last_line = (LineRow){builder->function->id, line, builder->source, NULL};
        builder->last_line_id = line ? counts_line(builder->draft->counts, &builder->last_line) : 0;
    }
    return builder->last_line_id;
}

static void add_piece(Builder *builder, const PlannedBlock *block, BlockRow *row)
{
    const Method *method = builder->function->method.method;
    Reader code = code_between(method, (uint32_t)row->offset, (uint32_t)row->offset + row->size);
    row->bytes = code.bytes;
    Piece piece = {draft_add_block(builder->draft, row), (uint32_t)row->offset, block->count_word,
                   (uint32_t)row->offset == block->offset};
    g_array_append_val(builder->function->pieces, piece);
    EACH_BYTECODE (bytecode, code, piece.offset)
        if (builder->source && builder->lines[method->code.left - 1])
            counts_add_run(builder->draft->counts, piece.id,
                           (LineRun){line_at(builder, bytecode.offset), 1, bytecode.length});
}

static void add_call_site(JavaFunction *function, const PlannedBlock *block, const Bytecode *call)
{
    Member named = class_member(file_of(function), (unsigned)call->operand);
    CallSite site = {call->offset,
                     function->pieces->len,
                     call->offset == block->last_offset ? block->callee_word : NO_WORD,
                     member_call_key(named),
                     call->opcode,
                     .named = named};
    g_array_append_val(function->sites, site);
}

static void add_block(Builder *builder, const PlannedBlock *block)
{
    JavaFunction *function = builder->function;
    BlockRow row = {.function = function->id, .offset = (int32_t)block->offset};
    EACH_BYTECODE (bytecode, code_between(function->method.method, block->offset, block->end), block->offset) {
        row.instructions++;
        row.size += bytecode.length;
        if (bytecode_is_call(&bytecode))
            add_call_site(function, block, &bytecode);
        if (builder->is_cut[bytecode.offset] || bytecode.offset == block->last_offset) {
            add_piece(builder, block, &row);
            row = (BlockRow){.function = function->id, .offset = row.offset + (int32_t)row.size};
        }
    }
}

static void add_code(Builder *builder)
{
    JavaFunction *function = builder->function;
    JavaMethod method = function->method;
    CLEARED_BY(plan_clear) Plan plan = {0};
    if (!method_has_code(method.method) ||
        method.class->record->methods[method.method - method.class->file.methods].refusal ||
        plan_make(&plan, file_of(function), method.method))
        return;
    g_autofree bool *is_cut = g_new0(bool, method.method->code.left);
    EACH_ITEM (uint32_t, offset, function->cuts)
        is_cut[*offset] = true;
    builder->is_cut = is_cut;
    function->word_count = plan.word_count;
    for (uint32_t i = 0; i < plan.block_count; i++)
        add_block(builder, &plan.blocks[i]);
}

static void add_to_draft(const JavaFunctions *functions, JavaFunction *function)
{
    JavaMethod method = function->method;
    g_autofree char *name = member_text(java_method_member(method));
    g_autofree char *source = source_path(file_of(function));
    g_autofree uint16_t *lines = g_new0(uint16_t, method.method->code.left + 1);
    code_tables_read_lines(file_of(function), method.method, lines);
    function->id = draft_add_function(functions->draft, module_of(functions, method.class->origin), name, 0);
    draft_set_function_source(functions->draft, function->id, source, lines[0]);
    FunctionRow *row = draft_function_row(functions->draft, function->id);
    row->is_bytecode = true;
    row->is_system = method.class->record->is_boot;
    add_code(&(Builder){functions->draft, function, source, .lines = lines});
}

JavaFunction *java_function_of(JavaFunctions *functions, const Library *library, JavaMethod method)
{
    JavaFunction *function = find_or_add(functions, library, method);
    if (!function->id)
        add_to_draft(functions, function);
    return function;
}

JavaFunction *java_function_of_record(JavaFunctions *functions, const Library *library, StoreRef method_record)
{
    JavaFunction *function = g_hash_table_lookup(functions->by_record, GUINT_TO_POINTER(method_record));
    if (function)
        return function;
    JavaMethod method = library_method(library, method_record);
    if (!method.class)
        return NULL;
    function = java_function_of(functions, library, method);
    g_hash_table_insert(functions->by_record, GUINT_TO_POINTER(method_record), function);
    return function;
}

/* NULL for an instruction that names no class and no member. */
static char *site_target(const ClassFile *file, const Bytecode *bytecode)
{
    if (bytecode->form == FORM_ARRAY_TYPE)
        return g_strdup(array_type_name(bytecode->operand));
    if (bytecode->form == FORM_FIELD || bytecode_is_call(bytecode))
        return member_text(class_member(file, (unsigned)bytecode->operand));
    Name name = bytecode_names_constant(bytecode) ? class_named(file, (unsigned)bytecode->operand) : name_of("");
    return name.length ? g_strdelimit(spelling_from_java(g_strndup(name.bytes, name.length)), "/", '.') : NULL;
}

void java_functions_add_sites(const JavaFunctions *functions)
{
    Counts *counts = functions->draft->counts;
    EACH_POINTER (JavaFunction, function, functions->all) {
        EACH_ITEM (Piece, piece, function->pieces) {
            const StaticBlock *block = counts_block(counts, piece->id);
            Reader code = {.bytes = counts_code(counts, block), .left = block->count ? block->size : 0};
            EACH_BYTECODE (bytecode, code, piece->offset) {
                g_autofree char *target = site_target(file_of(function), &bytecode);
                if (target)
                    counts_add_site(counts, &(SiteRow){function->id, (int32_t)bytecode.offset,
                                                       opcodes[bytecode.opcode].name, target, block->count});
            }
        }
    }
}

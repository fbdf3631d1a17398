/* GCC moves a function's unlikely blocks far away, into a piece with its own unwind entry and the symbol NAME.cold.
 *
 * Stripping removes the symbol, but the piece's entry still follows its parent's in .eh_frame. That alone proves
 * little, so the piece must also be unlike a function: it starts with a frame on the stack, or is reached by a
 * conditional jump, or jumps back into the parent. In doubt a piece stays a function of its own. */
#include "binary/functions.h"

#define COLD_SUFFIX ".cold"

typedef enum {
    BRANCH_CALL = 1 << 0,
    BRANCH_JUMP = 1 << 1,
    BRANCH_CONDITIONAL = 1 << 2,
} BranchKinds;

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_CONDITIONAL = 0x80, /* after the escape; the low four bits are the condition */
    OPCODE_CONDITION_MASK = 0x0f,
};

enum {
    ENTRIES_IN_MEMORY = 4096 /* or all the code of a large module would end up there */
};

typedef struct {
    const Module *module;
    const FunctionIndex *table;
    uint32_t *piece_at_position;   /* by the position of its entry in .eh_frame, or NO_INDEX */
    GHashTable *orphans_by_parent; /* a parent's name to an array of cold pieces that the order of entries missed */
    bool may_branch_to_functions;
} Linker;

static BranchKinds branch_kind(const uint8_t *bytes, size_t opcode_offset)
{
    uint8_t opcode = bytes[opcode_offset];
    if (opcode == OPCODE_CALL)
        return BRANCH_CALL;
    if (opcode == OPCODE_JUMP)
        return BRANCH_JUMP;
    bool escaped = opcode_offset > 0 && bytes[opcode_offset - 1] == OPCODE_ESCAPE;
    return escaped && (opcode & ~OPCODE_CONDITION_MASK) == OPCODE_CONDITIONAL ? BRANCH_CONDITIONAL : 0;
}

/* Looks at every byte without decoding: four stray bytes rarely spell the distance to so small a range. */
static bool branches_into(const Module *module, Range from, Range to, BranchKinds kinds)
{
    Reader rest = module_reader(module, from.start);
    Reader code = reader_take(&rest, range_size(from));
    int32_t distance;
    for (size_t end = 1 + sizeof distance; end <= code.left; end++) {
        memcpy(&distance, code.bytes + end - sizeof distance, sizeof distance);
        if (from.start + end + (uint64_t)distance - to.start < range_size(to) &&
            (branch_kind(code.bytes, end - sizeof distance - 1) & kinds))
            return true;
    }
    return false;
}

static Piece *piece_at(const Linker *linker, size_t index)
{
    return &g_array_index(linker->table->pieces, Piece, index);
}

static const Symbol *symbol_of(const Linker *linker, const Piece *piece, size_t index)
{
    return &g_array_index(linker->table->symbols, Symbol, piece->first_symbol + index);
}

static const UnwindEntry *entry_of(const Linker *linker, const Piece *piece)
{
    return &g_array_index(linker->table->unwind_entries, UnwindEntry, piece->unwind_entry);
}

/* The piece whose entry comes this many places later in .eh_frame, or NULL. */
static Piece *neighbour_of(const Linker *linker, const Piece *piece, int places)
{
    if (piece->unwind_entry == NO_INDEX)
        return NULL;
    uint32_t position = entry_of(linker, piece)->position + (uint32_t)places;
    if (position >= linker->table->unwind_entries->len || linker->piece_at_position[position] == NO_INDEX)
        return NULL;
    return piece_at(linker, linker->piece_at_position[position]);
}

static bool can_adopt(const Piece *parent, const Piece *cold)
{
    return parent != cold && parent->parent == NO_INDEX && !parent->has_cold_part && cold->parent == NO_INDEX &&
           !cold->has_cold_part;
}

static void adopt(const Linker *linker, Piece *parent, Piece *cold)
{
    if (can_adopt(parent, cold)) {
        cold->parent = (uint32_t)(parent - piece_at(linker, 0));
        parent->has_cold_part = true;
    }
}

static Range past_entry(const Piece *piece)
{
    return (Range){piece->addrs.start + 1, piece->addrs.end};
}

static bool looks_cold(const Linker *linker, const Piece *parent, const Piece *piece)
{
    const Module *module = linker->module;
    const UnwindEntry *entry = entry_of(linker, piece);
    if (entry->is_signal_frame)
        return false;
    if (entry->starts_in_frame) {
        /* So do the PLT and some assembly routines, but those lie among the code of the entries around theirs. */
        const Piece *next = neighbour_of(linker, piece, 1);
        bool set_aside = piece < parent && next && next > parent && parent->addrs.start != module_entry_addr(module);
        return set_aside || branches_into(module, parent->addrs, piece->addrs, BRANCH_JUMP | BRANCH_CONDITIONAL);
    }
    if (piece == parent + 1)
        return false;
    Range targets = linker->may_branch_to_functions ? past_entry(piece) : piece->addrs;
    return branches_into(module, parent->addrs, targets, BRANCH_CONDITIONAL) ||
           (branches_into(module, piece->addrs, past_entry(parent), BRANCH_JUMP | BRANCH_CONDITIONAL) &&
            branches_into(module, parent->addrs, piece->addrs, BRANCH_JUMP | BRANCH_CONDITIONAL));
}

static void link_by_evidence(const Linker *linker, Piece *piece)
{
    Piece *parent = neighbour_of(linker, piece, -1);
    if (parent && can_adopt(parent, piece) && looks_cold(linker, parent, piece))
        adopt(linker, parent, piece);
}

/* The length of NAME in NAME.cold or NAME.cold.N; 0 for any other symbol. */
static size_t parent_name_length(const Symbol *symbol)
{
    const char *suffix = symbol->binding == STB_LOCAL ? strstr(symbol->name, COLD_SUFFIX) : NULL;
    if (!suffix)
        return 0;
    const char *rest = suffix + strlen(COLD_SUFFIX);
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    return *rest ? 0 : (size_t)(suffix - symbol->name);
}

static bool has_name(const Linker *linker, const Piece *piece, const char *name, size_t length)
{
    for (size_t i = 0; i < piece->symbol_count; i++)
        if (symbol_is_named(symbol_of(linker, piece, i), name, length))
            return true;
    return false;
}

/* LLVM too names pieces NAME.cold.N, but those are functions that the parent calls. */
static void adopt_by_name(const Linker *linker, Piece *parent, Piece *cold)
{
    Range entry = {cold->addrs.start, cold->addrs.start + 1};
    if (g_str_has_suffix(symbol_of(linker, cold, 0)->name, COLD_SUFFIX) ||
        !branches_into(linker->module, parent->addrs, entry, BRANCH_CALL))
        adopt(linker, parent, cold);
}

static void link_by_name(const Linker *linker, Piece *piece)
{
    const Symbol *symbol = symbol_of(linker, piece, 0);
    size_t length = parent_name_length(symbol);
    if (length == 0)
        return;
    Piece *parent = neighbour_of(linker, piece, -1);
    if (parent && has_name(linker, parent, symbol->name, length)) {
        adopt_by_name(linker, parent, piece);
        return;
    }
    g_autofree char *name = g_strndup(symbol->name, length);
    GPtrArray *orphans = g_hash_table_lookup(linker->orphans_by_parent, name);
    if (!orphans) {
        orphans = g_ptr_array_new();
        g_hash_table_insert(linker->orphans_by_parent, g_steal_pointer(&name), orphans);
    }
    g_ptr_array_add(orphans, piece);
}

typedef bool ParentTest(const Linker *linker, const Piece *parent, const Symbol *name, const Piece *cold);

static bool is_from_same_file(const Linker *linker, G_GNUC_UNUSED const Piece *parent, const Symbol *name,
                              const Piece *cold)
{
    return name->source_file != 0 && name->source_file == symbol_of(linker, cold, 0)->source_file;
}

static bool jumps_there(const Linker *linker, const Piece *parent, G_GNUC_UNUSED const Symbol *name, const Piece *cold)
{
    return branches_into(linker->module, parent->addrs, cold->addrs, BRANCH_JUMP | BRANCH_CONDITIONAL);
}

static bool is_global(G_GNUC_UNUSED const Linker *linker, G_GNUC_UNUSED const Piece *parent, const Symbol *name,
                      G_GNUC_UNUSED const Piece *cold)
{
    return name->binding != STB_LOCAL;
}

static void link_orphans(const Linker *linker, ParentTest *is_parent)
{
    for (size_t i = 0; i < linker->table->pieces->len; i++) {
        Piece *parent = piece_at(linker, i);
        for (size_t alias = 0; alias < parent->symbol_count && !parent->has_cold_part; alias++) {
            const Symbol *name = symbol_of(linker, parent, alias);
            GPtrArray *orphans = g_hash_table_lookup(linker->orphans_by_parent, name->name);
            for (size_t j = 0; orphans && j < orphans->len; j++)
                if (can_adopt(parent, orphans->pdata[j]) && is_parent(linker, parent, name, orphans->pdata[j]))
                    adopt_by_name(linker, parent, orphans->pdata[j]);
        }
    }
}

/* LLVM makes tail calls with conditional jumps, which GCC never does. */
static bool has_llvm_code(const Module *module)
{
    const Section *section = elf_file_section(module->file, ".comment");
    for (Reader comments = section ? section->contents : (Reader){0}; reader_has_more(&comments);) {
        const char *compiler = reader_string(&comments);
        if (strstr(compiler, "clang") || strstr(compiler, "rustc"))
            return true;
    }
    return false;
}

static uint32_t *index_by_position(const Linker *linker)
{
    uint32_t *pieces = g_new(uint32_t, linker->table->unwind_entries->len);
    for (size_t i = 0; i < linker->table->unwind_entries->len; i++)
        pieces[i] = NO_INDEX;
    for (uint32_t i = 0; i < linker->table->pieces->len; i++)
        if (piece_at(linker, i)->unwind_entry != NO_INDEX)
            pieces[entry_of(linker, piece_at(linker, i))->position] = i;
    return pieces;
}

void cold_parts_link(const Module *module, FunctionIndex *table)
{
    g_autoptr(GHashTable) orphans =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    Linker linker = {module, table, NULL, orphans, has_llvm_code(module)};
    g_autofree uint32_t *piece_at_position = linker.piece_at_position = index_by_position(&linker);

    /* In the order of the entries, so that a piece is known to be cold before it is tried as a parent. */
    for (size_t position = 0; position < table->unwind_entries->len; position++) {
        if (piece_at_position[position] != NO_INDEX &&
            piece_at(&linker, piece_at_position[position])->symbol_count == 0)
            link_by_evidence(&linker, piece_at(&linker, piece_at_position[position]));
        if (position % ENTRIES_IN_MEMORY == ENTRIES_IN_MEMORY - 1)
            module_shed_pages(module);
    }
    for (size_t i = 0; i < table->pieces->len; i++)
        if (piece_at(&linker, i)->symbol_count > 0)
            link_by_name(&linker, piece_at(&linker, i));

    /* Static functions share names, and linkers move hidden ones out of their file's group: firmest test first. */
    ParentTest *const tests[] = {is_from_same_file, jumps_there, is_global};
    for (size_t i = 0; i < G_N_ELEMENTS(tests) && g_hash_table_size(orphans) > 0; i++)
        link_orphans(&linker, tests[i]);
}

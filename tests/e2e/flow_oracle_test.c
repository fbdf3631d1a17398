/* Seeded random nests, whose dependences must be those that a slow oracle finds.
 *
 * A nest is a tree of statements. It is printed as C and compiled at -O0, and it is also interpreted here, with a
 * record of every access to every byte. Both print a checksum of memory, which shows that they did the same. */
#include "support/flow.h"

#include <math.h>

enum {
    NESTS = 120,
    DEPTH = 3,
    MOST_TRIPS = 6,
    MOST_CHILDREN = 3,
    MOST_STATEMENTS = 64,
    ARENA_BYTES = 1024,
};

/* (base + the sum of each index times its stride) % span */
typedef struct {
    unsigned base, strides[DEPTH], span;
} Formula;

typedef struct {
    Formula offset;
    int size; /* 0 for no access */
} Access;

/* A loop if it has children. Otherwise `if (guard == 0) store = load * 3 + 1`, where either access may be absent. */
typedef struct Statement {
    int line;
    unsigned trips;
    bool is_triangular;
    struct Statement *children[MOST_CHILDREN + 1];
    Formula guard;
    Access load, store;
} Statement;

typedef struct {
    GRand *random;
    GString *source;
    int line;
    GPtrArray *statements;
} Generator;

static void G_GNUC_PRINTF(2, 3) emit_line(Generator *generator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(generator->source, format, arguments);
    va_end(arguments);
    g_string_append_c(generator->source, '\n');
    generator->line++;
}

static unsigned pick(Generator *generator, unsigned count)
{
    return g_rand_int_range(generator->random, 0, (int)count);
}

static Access random_access(Generator *generator, unsigned span)
{
    Access access = {{pick(generator, 24), .span = span}, 1 << pick(generator, 4)};
    unsigned size = access.size, strides[] = {0, 1, 3, size, size, size + 1, 2 * size, span - size, 56, 150};
    for (int level = 0; level < DEPTH; level++)
        access.offset.strides[level] = strides[pick(generator, G_N_ELEMENTS(strides))];
    return access;
}

static char *formula_text(const Formula *formula)
{
    return g_strdup_printf("(%u + %u * i0 + %u * i1 + %u * i2) %% %u", formula->base, formula->strides[0],
                           formula->strides[1], formula->strides[2], formula->span);
}

static char *access_text(const Access *access, const char *otherwise)
{
    g_autofree char *offset = formula_text(&access->offset);
    return access->size ? g_strdup_printf("*(u%d *)(arena + %s)", access->size, offset) : g_strdup(otherwise);
}

static void generate_assignment(Generator *generator, Statement *statement, unsigned span)
{
    unsigned shape = pick(generator, 3), one_in = pick(generator, 3) ? 1 : 2 + pick(generator, 3);
    statement->guard = (Formula){pick(generator, 3), {1, pick(generator, 3), 1}, one_in};
    statement->load = shape == 0 ? (Access){0} : random_access(generator, span);
    statement->store = shape == 1 ? (Access){0} : random_access(generator, span);
    g_autofree char *own_slot = g_strdup_printf("seen[%d %% %d][i0][i1][i2]", statement->line, MOST_STATEMENTS);
    g_autofree char *guard = formula_text(&statement->guard);
    g_autofree char *load = access_text(&statement->load, "(i0 + i1 + i2)");
    g_autofree char *store = access_text(&statement->store, own_slot);
    emit_line(generator, "if (%s == 0) %s = (u8)%s * 3 + 1;", guard, store, load);
}

static Statement *generate_statement(Generator *generator, int depth, unsigned span)
{
    Statement *statement = g_new0(Statement, 1);
    g_ptr_array_add(generator->statements, statement);
    statement->line = generator->line;
    if (depth == DEPTH || (depth > 0 && pick(generator, 5) >= 2)) {
        generate_assignment(generator, statement, span);
        return statement;
    }
    statement->is_triangular = depth == 1 && pick(generator, 3) == 0;
    statement->trips = statement->is_triangular ? 2 : 2 + pick(generator, MOST_TRIPS - 1);
    emit_line(generator, "for (unsigned i%d = 0; i%d < %u%s; i%d++) {", depth, depth, statement->trips,
              statement->is_triangular ? " + i0" : "", depth);
    for (unsigned i = 0, count = 1 + pick(generator, MOST_CHILDREN); i < count; i++)
        statement->children[i] = generate_statement(generator, depth + 1, span);
    emit_line(generator, "}");
    return statement;
}

/* Outside its loop, an index is the constant 0. */
static void generate_program(Generator *generator, Statement **nests)
{
    emit_line(generator, "#include <stdio.h>");
    emit_line(generator,
              "typedef unsigned char u1; typedef unsigned short u2; typedef unsigned u4; typedef unsigned long u8;");
    emit_line(generator, "enum { i1 = 0, i2 = 0 }; u1 arena[%d]; u8 seen[%d][8][8][8];", ARENA_BYTES + 8,
              MOST_STATEMENTS);
    emit_line(generator,
              "void show(void) { u4 sum = 0; for (int i = 0; i < sizeof arena; i++) sum = sum * 31 + arena[i];"
              " printf(\"%%x\\n\", sum); }");
    for (int i = 0; i < NESTS; i++) {
        emit_line(generator, "void nest%d(void) {", i);
        nests[i] = generate_statement(generator, 0, pick(generator, 4) ? ARENA_BYTES : 41);
        emit_line(generator, "}");
    }
    emit_line(generator, "int main(void) {");
    for (int i = 0; i < NESTS; i++)
        emit_line(generator, "nest%d(); show();", i);
    emit_line(generator, "}");
}

/* When an access was made: in which run of each loop around it, and in which iteration. Runs count from 1. */
typedef struct {
    int line;
    unsigned runs[DEPTH], iterations[DEPTH];
} Moment;

typedef struct {
    uint8_t value;
    bool is_overwritten; /* by another iteration of the outermost loop */
    Moment write;
    GArray *reads; /* since that write */
} Byte;

typedef struct {
    int loop_line, from_line, to_line;
    const char *kind;
    unsigned distance, count, last_access;
    bool is_exact;
} Dependence;

typedef struct {
    Byte bytes[ARENA_BYTES + 8];
    Moment now;
    int depth, loop_lines[DEPTH];
    unsigned run_count, access_count;
    GHashTable *dependences;
    GHashTable *unprivatisable; /* the lines of outermost loops */
} Oracle;

static void note(Oracle *oracle, const char *kind, const Moment *from, int level, bool is_exact)
{
    Dependence first = {oracle->loop_lines[level], from->line, oracle->now.line, kind, UINT_MAX, .is_exact = true};
    char *key = g_strdup_printf("%d %s %d %d", first.loop_line, kind, first.from_line, first.to_line);
    Dependence *dependence = g_hash_table_lookup(oracle->dependences, key) ?: g_memdup2(&first, sizeof first);
    g_hash_table_insert(oracle->dependences, key, dependence);
    dependence->distance = MIN(dependence->distance, oracle->now.iterations[level] - from->iterations[level]);
    dependence->count += dependence->last_access != oracle->access_count;
    dependence->last_access = oracle->access_count;
    dependence->is_exact &= is_exact;
}

static bool is_carried(const Oracle *oracle, const Moment *from, int level)
{
    return from->runs[level] == oracle->now.runs[level] && from->iterations[level] < oracle->now.iterations[level];
}

static void note_last_writer(Oracle *oracle, const char *kind, const Byte *byte)
{
    for (int level = 0; level < oracle->depth; level++)
        if (is_carried(oracle, &byte->write, level))
            note(oracle, kind, &byte->write, level, true);
}

/* Whether some loop went from one later read to the next. The tool then remembers those instead. */
static bool is_reread_in_loop(const Byte *byte, unsigned first)
{
    for (unsigned i = first + 1; i + 1 < byte->reads->len; i++) {
        const Moment *read = &g_array_index(byte->reads, Moment, i);
        for (int level = 0; level < DEPTH; level++)
            if (read[0].runs[level] == read[1].runs[level] && read[0].iterations[level] < read[1].iterations[level])
                return true;
    }
    return false;
}

/* Only the innermost loop that carries a write after a read is promised exact figures. */
static void note_readers(Oracle *oracle, const Byte *byte)
{
    bool is_innermost = true;
    for (int level = oracle->depth - 1; level >= 0; level--) {
        for (int i = (int)byte->reads->len - 1; i >= 0; i--) {
            const Moment *read = &g_array_index(byte->reads, Moment, i);
            if (is_carried(oracle, read, level)) {
                bool is_exact = is_innermost && !is_reread_in_loop(byte, i);
                note(oracle, "WAR", read, level, is_exact);
                if (byte->write.runs[level] != oracle->now.runs[level])
                    note(oracle, "WAR of an older value", read, level, is_exact);
                is_innermost = false;
                break;
            }
        }
    }
}

static unsigned evaluate(const Oracle *oracle, const Formula *formula)
{
    unsigned sum = formula->base;
    for (int level = 0; level < DEPTH; level++)
        sum += formula->strides[level] * oracle->now.iterations[level];
    return sum % formula->span;
}

static uint64_t load(Oracle *oracle, const Access *access)
{
    uint64_t value = 0;
    oracle->access_count++;
    for (int i = 0; i < access->size; i++) {
        Byte *byte = &oracle->bytes[evaluate(oracle, &access->offset) + i];
        note_last_writer(oracle, "RAW", byte);
        g_array_append_val(byte->reads, oracle->now);
        value |= (uint64_t)byte->value << 8 * i;
    }
    return value;
}

static void store(Oracle *oracle, const Access *access, uint64_t value)
{
    oracle->access_count++;
    for (int i = 0; i < access->size; i++) {
        Byte *byte = &oracle->bytes[evaluate(oracle, &access->offset) + i];
        note_last_writer(oracle, "WAW", byte);
        note_readers(oracle, byte);
        byte->is_overwritten =
            byte->write.runs[0] == oracle->now.runs[0] && (byte->is_overwritten || is_carried(oracle, &byte->write, 0));
        byte->value = value >> 8 * i;
        byte->write = oracle->now;
        g_array_set_size(byte->reads, 0);
    }
}

static void interpret(Oracle *oracle, const Statement *statement);

static void interpret_loop(Oracle *oracle, const Statement *loop)
{
    int level = oracle->depth++;
    unsigned trips = loop->trips + (loop->is_triangular ? oracle->now.iterations[0] : 0);
    oracle->loop_lines[level] = loop->line;
    oracle->now.runs[level] = ++oracle->run_count;
    for (oracle->now.iterations[level] = 0; oracle->now.iterations[level] < trips; oracle->now.iterations[level]++)
        for (Statement *const *child = loop->children; *child; child++)
            interpret(oracle, *child);
    oracle->now.runs[level] = oracle->now.iterations[level] = 0;
    oracle->depth--;
}

static void interpret(Oracle *oracle, const Statement *statement)
{
    const unsigned *index = oracle->now.iterations;
    oracle->now.line = statement->line;
    if (statement->children[0]) {
        interpret_loop(oracle, statement);
    } else if (evaluate(oracle, &statement->guard) == 0) {
        uint64_t value = statement->load.size ? load(oracle, &statement->load) : index[0] + index[1] + index[2];
        store(oracle, &statement->store, value * 3 + 1);
    }
}

/* Also does what `show` does. A byte that two iterations wrote, and the last did not, can't be private. */
static void interpret_nest(Oracle *oracle, const Statement *nest, GString *output)
{
    unsigned run = oracle->run_count + 1, sum = 0;
    interpret(oracle, nest);
    for (Byte *byte = oracle->bytes; byte < oracle->bytes + G_N_ELEMENTS(oracle->bytes); byte++) {
        sum = sum * 31 + byte->value;
        if (byte->is_overwritten && byte->write.runs[0] == run && byte->write.iterations[0] < nest->trips - 1)
            g_hash_table_add(oracle->unprivatisable, GINT_TO_POINTER(nest->line));
    }
    g_string_append_printf(output, "%x\n", sum);
}

static void execute(const Run *run, const char *sql)
{
    if (sqlite3_exec(run->profile, sql, NULL, NULL, NULL) != SQLITE_OK)
        run_fail(run, "%s", sqlite3_errmsg(run->profile));
}

/* Puts the oracle's answers and sonde's side by side, as tables of the same shape. */
static void add_tables(const Run *run, const Oracle *oracle)
{
    g_autoptr(GString) sql = g_string_new(
        "CREATE TEMP TABLE nests AS SELECT * FROM loops WHERE function LIKE 'nest%';"
        "CREATE TEMP TABLE found AS SELECT line, kind, from_line, to_line, distance, count, exact"
        " FROM dependences JOIN nests ON id = loop;"
        "CREATE TEMP TABLE truth AS SELECT * FROM found LIMIT 0; CREATE TEMP TABLE unprivatisable (line);");
    g_autoptr(GList) dependences = g_hash_table_get_values(oracle->dependences);
    for (const GList *item = dependences; item; item = item->next) {
        const Dependence *d = item->data;
        g_string_append_printf(sql, "INSERT INTO truth VALUES (%d, '%s', %d, %d, %u, %u, %d);", d->loop_line, d->kind,
                               d->from_line, d->to_line, d->distance, d->count, d->is_exact);
    }
    g_autoptr(GList) lines = g_hash_table_get_keys(oracle->unprivatisable);
    for (const GList *item = lines; item; item = item->next)
        g_string_append_printf(sql, "INSERT INTO unprivatisable VALUES (%d);", GPOINTER_TO_INT(item->data));
    execute(run, sql->str);
    /* A WAR blocks a loop if the value came from before the loop, or if its store has a RAW there too. */
    execute(run, "DELETE FROM truth WHERE kind = 'WAR' AND (line, from_line, to_line) NOT IN"
                 " (SELECT line, from_line, to_line FROM truth WHERE kind = 'WAR of an older value')"
                 " AND (line, to_line) NOT IN (SELECT line, from_line FROM truth WHERE kind = 'RAW');"
                 "DELETE FROM truth WHERE kind = 'WAR of an older value'");
}

static Run *follow_and_interpret(Statement **nests)
{
    static Oracle oracle;
    oracle.dependences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    oracle.unprivatisable = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(oracle.bytes); i++)
        oracle.bytes[i].reads = g_array_new(false, false, sizeof(Moment));
    g_autoptr(GString) output = g_string_new("");
    for (int i = 0; i < NESTS; i++)
        interpret_nest(&oracle, nests[i], output);
    Run *run = run_sonde("flow -- ./nests");
    assert_same_lines(run, run->output, output->str);
    add_tables(run, &oracle);
    return run;
}

/* The option, if there is one, is another seed. */
static const Run *followed(void **state)
{
    static Run *run;
    if (run)
        return run;
    g_autoptr(GRand) random = g_rand_new_with_seed(g_ascii_strtoull(*state, NULL, 10));
    g_autoptr(GString) source = g_string_new("");
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    Statement *nests[NESTS];
    generate_program(&(Generator){random, source, 1, statements}, nests);
    assert_true(g_file_set_contents("nests.c", source->str, -1, NULL));
    run_free(run_native("gcc -O0 -g -o nests nests.c"));
    return run = follow_and_interpret(nests);
}

#define FIGURES "SELECT line, kind, from_line, to_line, distance, count FROM "
#define STORES "SELECT line, to_line FROM "
#define CLAIMED_EXACT "kind = 'WAR' AND (line, to_line) NOT IN (" STORES "found WHERE kind = 'WAR' AND NOT exact)"

/* A failure shows the rows of `part` that `whole` lacks. */
static void assert_within(const Run *run, const char *part, const char *whole)
{
    assert_query_between(run, 20, INFINITY, "SELECT count(*) FROM (%s)", part);
    assert_no_row(run, "(%s EXCEPT %s)", part, whole);
}

static void reads_after_writes_are_the_oracles(void **state)
{
    assert_within(followed(state), FIGURES "truth WHERE kind = 'RAW'", FIGURES "found WHERE exact");
    assert_within(followed(state), FIGURES "found WHERE kind = 'RAW'", FIGURES "truth");
}

static void writes_after_reads_are_the_oracles(void **state)
{
    const Run *run = followed(state);
    assert_within(run, STORES "truth WHERE kind = 'WAR'", STORES "found WHERE kind = 'WAR'");
    assert_within(run, STORES "found WHERE kind = 'WAR'", STORES "truth WHERE kind = 'WAR'");
    assert_within(run, FIGURES "truth WHERE " CLAIMED_EXACT, FIGURES "found");
    assert_within(run, FIGURES "found WHERE " CLAIMED_EXACT, FIGURES "truth");
}

static void a_write_after_read_is_exact_unless_a_second_loop_reads_it(void **state)
{
    assert_no_row(followed(state), "found WHERE kind = 'WAR' AND NOT exact"
                                   " AND (line, to_line) NOT IN (" STORES "truth WHERE NOT exact)");
}

static void writes_after_writes_are_the_oracles_where_they_block(void **state)
{
    const Run *run = followed(state);
    assert_within(run, FIGURES "found WHERE kind = 'WAW'", FIGURES "truth");
    assert_within(run,
                  FIGURES "truth WHERE kind = 'WAW' AND from_line = to_line"
                          " AND (line, from_line) IN (SELECT line, from_line FROM truth WHERE kind = 'RAW')",
                  FIGURES "found");
    assert_within(run, "SELECT line FROM unprivatisable", "SELECT line FROM nests WHERE verdict = 'serial'");
}

static void verdicts_follow_from_the_oracles_dependences(void **state)
{
    const Run *run = followed(state);
    assert_within(run, "SELECT line FROM truth WHERE kind != 'WAW'", "SELECT line FROM nests WHERE verdict = 'serial'");
    assert_within(run, "SELECT line FROM nests WHERE verdict != 'parallel'", "SELECT line FROM truth");
    assert_query_between(run, 20, INFINITY, "SELECT count(*) FROM nests WHERE line NOT IN (SELECT line FROM truth)");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_after_writes_are_the_oracles),
        cmocka_unit_test(writes_after_reads_are_the_oracles),
        cmocka_unit_test(a_write_after_read_is_exact_unless_a_second_loop_reads_it),
        cmocka_unit_test(writes_after_writes_are_the_oracles_where_they_block),
        cmocka_unit_test(verdicts_follow_from_the_oracles_dependences),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}

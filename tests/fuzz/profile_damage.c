#include "profile_damage.h"

#include "profile/reader.h"

#include <libdeflate.h>

#define COLUMNS "SELECT name FROM pragma_table_info(?, 'main')"
#define UPDATE "UPDATE OR REPLACE main.$T SET $C = $V WHERE chosen()"

enum {
    MOST_CHUNK_BYTES = 1 << 20,
};

typedef enum {
    BY_STEPS,
    BY_FIGURES,
    BY_BYTES,
} Manner;

typedef struct {
    sqlite3 *db;
    Reader script;
    GString *log;
    char *table; /* of this step */
    unsigned rows_seen, first_row, row_stride;
} Damage;

static unsigned choose(Damage *damage, size_t choices)
{
    return (unsigned)(reader_unsigned(&damage->script, choices > 256 ? 3 : 1) % MAX(choices, 1));
}

/* Under 256, and mostly far less. */
static unsigned choose_small(Damage *damage)
{
    unsigned number = choose(damage, 256);
    return number >> choose(damage, 8);
}

#define CHOOSE_FROM(damage, array) (array)[choose(damage, G_N_ELEMENTS(array))]

static char *choose_answer(Damage *damage, const char *sql)
{
    g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Query) query = NULL;
    sqlite3_prepare_v2(damage->db, sql, -1, &query, NULL);
    sqlite3_bind_text(query, 1, damage->table, -1, SQLITE_STATIC);
    while (sqlite3_step(query) == SQLITE_ROW)
        g_ptr_array_add(answers, g_strdup((const char *)sqlite3_column_text(query, 0)));
    return g_strdup(answers->len ? answers->pdata[choose(damage, answers->len)] : "none");
}

/* In SQL, chosen() holds for one row, or for every so many from there on. */
static void is_chosen(sqlite3_context *context, G_GNUC_UNUSED int count, G_GNUC_UNUSED sqlite3_value **arguments)
{
    Damage *damage = sqlite3_user_data(context);
    unsigned row = damage->rows_seen++;
    sqlite3_result_int(context, damage->row_stride ? row % damage->row_stride == damage->first_row % damage->row_stride
                                                   : row == damage->first_row);
}

static void insert_vast_number(Damage *damage, GByteArray *bytes, guint at)
{
    static const uint8_t widths[] = {2, 4, 5, 9, 10};
    guint width = CHOOSE_FROM(damage, widths);
    g_byte_array_set_size(bytes, bytes->len + width - 1);
    memmove(bytes->data + at + width, bytes->data + at + 1, bytes->len - at - width);
    memset(bytes->data + at, 0xff, width - 1);
    bytes->data[at + width - 1] = (uint8_t)choose(damage, 128);
}

/* A chunk has a checksum, so it is damaged inside its compression. */
static void damage_chunk(Damage *damage)
{
    g_autofree char *row = choose_answer(damage, "SELECT rowid FROM main._chunks WHERE size > 1");
    g_autoptr(Query) read = NULL;
    g_autoptr(Query) write = NULL;
    sqlite3_prepare_v2(damage->db, "SELECT bytes FROM main._chunks WHERE rowid = ?", -1, &read, NULL);
    sqlite3_prepare_v2(damage->db, "UPDATE main._chunks SET size = ?, bytes = ? WHERE rowid = ?", -1, &write, NULL);
    sqlite3_bind_text(read, 1, row, -1, SQLITE_STATIC);
    if (sqlite3_step(read) != SQLITE_ROW)
        return;
    g_autoptr(GByteArray) plain = g_byte_array_set_size(g_byte_array_new(), MOST_CHUNK_BYTES);
    size_t size = 0;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const void *stored = sqlite3_column_blob(read, 0);
    libdeflate_zlib_decompress(inflater, stored, (size_t)sqlite3_column_bytes(read, 0), plain->data, plain->len, &size);
    libdeflate_free_decompressor(inflater);
    sqlite3_reset(read);
    if (size == 0)
        return;
    guint at = choose(damage, g_byte_array_set_size(plain, (guint)size)->len);
    if (choose(damage, 2))
        plain->data[at] += (uint8_t)choose(damage, 256);
    else
        insert_vast_number(damage, plain, at);
    g_string_append_printf(damage->log, "-- byte %u of chunk %s\n", at, row);

    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(0);
    size_t room = libdeflate_zlib_compress_bound(deflater, plain->len);
    void *packed = g_malloc(room);
    size = libdeflate_zlib_compress(deflater, plain->data, plain->len, packed, room);
    libdeflate_free_compressor(deflater);
    sqlite3_bind_int64(write, 1, plain->len);
    sqlite3_bind_blob64(write, 2, packed, size, g_free);
    sqlite3_bind_text(write, 3, row, -1, SQLITE_STATIC);
    sqlite3_step(write);
}

/* In these, $T is a table, $C and $D are columns of it, $N is a small number and $V one of the values. */
/* clang-format off */
static const char *const values[] = {
    "NULL", "NULL", "0", "1", "-1", "$N", "$N", "$C + 1", "$C - 1", "-$C", "$C * 1000000", "$D", "$C + $N",
    "(SELECT max($C) FROM main.$T)", "(SELECT min($C) FROM main.$T)", "(SELECT $C FROM donor.$T LIMIT 1 OFFSET $N)",
    "65536", "2147483647", "2147483648", "-2147483648", "4294967295", "4294967296", "1 << 56", "1 << 62",
    "9223372036854775807", "-9223372036854775808", "0.5", "1e-300", "1e300", "-1e300", "9e999", "-9e999",
    "''", "'%s%n'", "x'ff00c3'", "CAST(x'c3281b0a' AS TEXT)", "printf('%.5000c', '<')", "substr($C, 1, $N)",
    "$C || $C", "'[folded]'", "'count'", "'diagnose'", "'flow'", "'probe'", "'record'", "'watch'",
};
static const char *const changes_of_rows[] = {
    "DELETE FROM main.$T WHERE chosen()",
    "INSERT OR IGNORE INTO main.$T SELECT * FROM main.$T WHERE chosen()",
    "INSERT OR IGNORE INTO main.$T DEFAULT VALUES",
    "INSERT OR REPLACE INTO main.$T SELECT * FROM donor.$T WHERE chosen()",
    "DELETE FROM main.run WHERE key = 'mode'; INSERT INTO main.run SELECT * FROM donor.run",
    "UPDATE main.run SET value = $V WHERE key = 'mode'",
};
static const char *const changes_of_schema[] = {
    "DROP TABLE main.$T",
    "ALTER TABLE main.$T RENAME COLUMN $C TO renamed",
    "ALTER TABLE main.$T RENAME COLUMN $C TO renamed; ALTER TABLE main.$T ADD COLUMN $C AS (hex(zeroblob(1e8)))",
    "CREATE TABLE copy AS SELECT * FROM main.$T, (VALUES (1), (2)); DROP TABLE main.$T; ALTER TABLE copy RENAME TO $T",
    "ALTER TABLE main.$T RENAME TO old; CREATE VIEW $T AS WITH RECURSIVE r AS (SELECT * FROM old UNION ALL SELECT * FROM r) SELECT * FROM r",
    "CREATE TABLE _chunks AS SELECT * FROM donor._chunks",
    "CREATE TABLE _loops AS SELECT * FROM donor._loops",
    "PRAGMA user_version = $N",
};
/* clang-format on */

static void run_on_column(Damage *damage, const char *pattern, const char *column)
{
    static const unsigned strides[] = {0, 0, 1, 1, 2, 7};
    g_autofree char *other_column = choose_answer(damage, COLUMNS);
    damage->rows_seen = 0;
    damage->row_stride = CHOOSE_FROM(damage, strides);
    damage->first_row = choose_small(damage) / 4;
    g_autoptr(GString) sql = g_string_new(pattern);
    g_string_replace(sql, "$V", CHOOSE_FROM(damage, values), 0);
    g_autofree char *number = g_strdup_printf("%u", choose_small(damage));
    g_string_replace(sql, "$N", number, 0);
    g_string_replace(sql, "$T", damage->table, 0);
    g_string_replace(sql, "$C", column, 0);
    g_string_replace(sql, "$D", other_column, 0);
    g_string_append_printf(damage->log, "%s; -- row %u, stride %u\n", sql->str, damage->first_row, damage->row_stride);
    sqlite3_exec(damage->db, sql->str, NULL, NULL, NULL);
}

static void run_step(Damage *damage, const char *pattern)
{
    g_autofree char *column = choose_answer(damage, COLUMNS);
    run_on_column(damage, pattern, column);
}

/* Most tables of a profile are empty. */
static void choose_table(Damage *damage)
{
    bool has_rows = false;
    for (int tries = 0; tries < 3 && !has_rows; tries++) {
        g_clear_pointer(&damage->table, g_free);
        damage->table = choose_answer(damage, "SELECT name FROM main.sqlite_schema WHERE type = 'table'");
        g_autofree char *sql = g_strdup_printf("SELECT 1 FROM main.%s", damage->table);
        g_autoptr(Query) query = NULL;
        sqlite3_prepare_v2(damage->db, sql, -1, &query, NULL);
        has_rows = sqlite3_step(query) == SQLITE_ROW;
    }
}

/* A bad id ends a reading early. Bad figures don't, so many are tried at once. */
static void spoil_figures(Damage *damage)
{
    g_autoptr(Query) columns = NULL;
    sqlite3_prepare_v2(
        damage->db,
        "SELECT t.name, c.name FROM main.sqlite_schema t,"
        " pragma_table_info(t.name, 'main') c WHERE t.type = 'table' AND t.name != '_chunks' AND NOT pk"
        " AND c.name NOT GLOB '*_id' AND c.name NOT IN ('parent', 'context', 'owner', 'phase', 'interval', 'key',"
        " 'kind', 'state', 'cause', 'scope') ORDER BY 1",
        -1, &columns, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(choose(damage, 1 << 24));
    unsigned rarity = 2 << choose(damage, 4);
    while (sqlite3_step(columns) == SQLITE_ROW) {
        uint32_t script[] = {g_rand_int(random), g_rand_int(random), g_rand_int(random)};
        damage->script = (Reader){.bytes = (uint8_t *)script, .left = sizeof script};
        g_free(damage->table);
        damage->table = g_strdup((const char *)sqlite3_column_text(columns, 0));
        if (choose(damage, rarity) == 0)
            run_on_column(damage, UPDATE, (const char *)sqlite3_column_text(columns, 1));
    }
    damage->script = (Reader){0};
}

static void take_step(Damage *damage)
{
    choose_table(damage);
    unsigned kind = choose(damage, 32);
    if (kind == 1)
        run_step(damage, CHOOSE_FROM(damage, changes_of_schema));
    else if (kind > 1 && kind < 6)
        run_step(damage, CHOOSE_FROM(damage, changes_of_rows));
    else if (g_str_equal(damage->table, "_chunks") && kind > 8)
        damage_chunk(damage);
    else
        for (unsigned columns = 1 + kind % 4; columns > 0; columns--)
            run_step(damage, UPDATE);
}

static void load_image(sqlite3 *db, const char *schema, GBytes *image)
{
    sqlite3_int64 size = (sqlite3_int64)g_bytes_get_size(image);
    void *copy = memcpy(sqlite3_malloc64(size), g_bytes_get_data(image, NULL), size);
    sqlite3_deserialize(db, schema, copy, size, size, SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
}

GBytes *profile_damage(GBytes *image, GBytes *donor, Reader script, GString *log)
{
    Damage damage = {.script = script, .log = log};
    sqlite3_open(":memory:", &damage.db);
    sqlite3_exec(damage.db, "ATTACH ':memory:' AS donor; PRAGMA legacy_alter_table = ON", NULL, NULL, NULL);
    load_image(damage.db, "main", image);
    load_image(damage.db, "donor", donor);
    sqlite3_create_function(damage.db, "chosen", 0, SQLITE_UTF8, &damage, is_chosen, NULL, NULL);
    unsigned choice = choose(&damage, 16);
    Manner manner = choice == 1 ? BY_BYTES : choice < 8 ? BY_STEPS : BY_FIGURES;
    if (manner == BY_FIGURES)
        spoil_figures(&damage);
    while (manner == BY_STEPS && reader_has_more(&damage.script))
        take_step(&damage);

    sqlite3_int64 size = 0;
    uint8_t *bytes = sqlite3_serialize(damage.db, "main", &size, 0);
    sqlite3_close(damage.db);
    g_free(damage.table);
    while (manner == BY_BYTES && reader_has_more(&damage.script)) {
        unsigned at = choose(&damage, (size_t)size);
        bytes[at] = (uint8_t)choose(&damage, 256);
        g_string_append_printf(log, "-- byte %u becomes %u\n", at, bytes[at]);
    }
    return g_bytes_new_with_free_func(bytes, (gsize)size, sqlite3_free, bytes);
}

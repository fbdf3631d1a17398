#include "report/listing.h"
#include "report/sections.h"
#include "report/source_text.h"
#include "report/table.h"
#include "report/words.h"

enum {
    LINES_AROUND = 2,
    TEXT_WIDTH = 160,
    MOST_TEXT_BYTES = 64 << 20, /* of all files together: a profile can name any number, or one by many spellings */
    LINE_OVERHEAD_BYTES = 32,
};

/* One file's part of a function's listing, while lines are added to it in order. */
typedef struct {
    json_t *lines;
    const char *weight_key;
    const GPtrArray *text; /* NULL if it can't be read */
    uint64_t next_line;
} Excerpt;

typedef struct {
    GHashTable *by_path;
    size_t bytes;
} Texts;

static void text_free(void *text)
{
    if (text)
        g_ptr_array_unref(text);
}

static const GPtrArray *text_of(Texts *texts, const char *path)
{
    if (g_hash_table_contains(texts->by_path, path) || texts->bytes > MOST_TEXT_BYTES)
        return g_hash_table_lookup(texts->by_path, path);
    GPtrArray *text = source_text_read(path);
    for (guint i = 0; text && i < text->len; i++)
        texts->bytes += strlen(text->pdata[i]) + LINE_OVERHEAD_BYTES;
    g_hash_table_insert(texts->by_path, g_strdup(path), text);
    return text;
}

static bool excerpt_has_text(const Excerpt *excerpt, uint64_t line)
{
    return excerpt->text && line >= 1 && line <= excerpt->text->len;
}

static void excerpt_add(Excerpt *excerpt, uint64_t line, uint64_t weight)
{
    const char *text = excerpt_has_text(excerpt, line) ? excerpt->text->pdata[line - 1] : NULL;
    json_array_append_new(excerpt->lines, json_pack("{sIsIso}", "line", (json_int_t)line, excerpt->weight_key,
                                                    (json_int_t)weight, "text", document_string(text)));
    excerpt->next_line = line + 1;
}

/* Lines that did not run, to show where the others stand. */
static void excerpt_add_idle(Excerpt *excerpt, uint64_t first, uint64_t end)
{
    for (uint64_t line = MAX(first, excerpt->next_line); line < end && excerpt_has_text(excerpt, line); line++)
        excerpt_add(excerpt, line, 0);
}

static bool row_is_of_file(const json_t *row, const char *path)
{
    return row && g_str_equal(field_text(row, "file", ""), path);
}

/* Takes the rows from `*index` on that are of one file. */
static json_t *file_listing(const json_t *rows, const char *weight_key, size_t *index, Texts *texts)
{
    const char *path = field_text(json_array_get(rows, *index), "file", "");
    Excerpt excerpt = {json_array(), weight_key, text_of(texts, path), 1};
    while (row_is_of_file(json_array_get(rows, *index), path)) {
        const json_t *row = json_array_get(rows, (*index)++);
        const json_t *next = json_array_get(rows, *index);
        uint64_t line = field_count(row, "line");
        uint64_t end = line + 1 + LINES_AROUND;
        excerpt_add_idle(&excerpt, line - MIN(line, LINES_AROUND), line);
        excerpt_add(&excerpt, line, field_count(row, "weight"));
        excerpt_add_idle(&excerpt, line, row_is_of_file(next, path) ? MIN(end, field_count(next, "line")) : end);
    }
    return json_pack("{sssbso}", "file", path, "found", excerpt.text != NULL, "lines", excerpt.lines);
}

/* Replaces the function's `files`, which holds its rows of lines, with a listing for each file. */
static void function_list_files(json_t *function, const char *weight_key, Texts *texts)
{
    const json_t *rows = json_object_get(function, "files");
    uint64_t unplaced = field_count(function, "self_instructions");
    EACH_ROW (row, rows)
        unplaced -= MIN(unplaced, field_count(row, "weight"));
    json_t *files = json_array();
    for (size_t i = 0; i < json_array_size(rows);)
        json_array_append_new(files, file_listing(rows, weight_key, &i, texts));
    json_object_set_new(function, "files", files);
    json_object_set_new(function, "instructions_without_lines", json_integer((json_int_t)unplaced));
}

/* A function's own file comes before those of the code that is inlined in it. */
void source_build(Profile *profile, G_GNUC_UNUSED int limit, json_t *document)
{
    const json_t *functions = json_object_get(document, "functions");
    const char *weight_key = profile_is_counted(profile) ? "instructions" : "self_ns";
    g_autoptr(GString) ids = g_string_new("0");
    EACH_ROW (function, functions)
        g_string_append_printf(ids, ",%" G_GUINT64_FORMAT, field_count(function, "function_id"));
    g_autoptr(json_t) rows =
        document_select(profile,
                        "SELECT l.function_id, l.file, l.line, sum(l.%s) AS weight FROM lines l"
                        " JOIN functions f ON f.id = l.function_id WHERE l.function_id IN (%s) AND l.line > 0"
                        " GROUP BY 1, 2, 3 HAVING weight > 0 ORDER BY l.file IS NOT f.file, l.file, l.line",
                        weight_key, ids->str);
    g_autoptr(GHashTable) lists = rows_add_lists(functions, "function_id", "files");
    rows_distribute(rows, lists);
    g_autoptr(GHashTable) by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_free);
    Texts texts = {.by_path = by_path};
    EACH_ROW (function, functions)
        function_list_files(function, weight_key, &texts);
}

static void table_add_line(Table *table, const json_t *line, double function_instructions)
{
    uint64_t instructions = field_count(line, "instructions");
    table_add(table, instructions ? text_percent((double)instructions / function_instructions).text : NULL);
    table_add(table, instructions ? text_count(instructions).text : NULL);
    table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(line, "line"));
    const char *text = field_text(line, "text", NULL);
    if (text && g_utf8_strlen(text, -1) > TEXT_WIDTH)
        table_add_printf(table, "%.*s…", (int)(g_utf8_offset_to_pointer(text, TEXT_WIDTH) - text), text);
    else
        table_add(table, text);
}

static void write_file(const json_t *file, const json_t *function, GString *out)
{
    bool found = json_is_true(json_object_get(file, "found"));
    append_break(out);
    append_printable(out, field_text(file, "file", ""));
    g_string_append(out, found ? "\n" : " can't be read here, so only its line numbers are shown.\n");
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT,
                      (const char *[]){"share", instructions_word(function_is_bytecode(function)), "line", NULL});
    table_add_column(table, "source", ALIGN_LEFT);
    const json_t *lines = json_object_get(file, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        if (found && i > 0 && field_count(line, "line") > field_count(json_array_get(lines, i - 1), "line") + 1) {
            table_skip(table, 2);
            table_add(table, "…");
            table_skip(table, 1);
        }
        table_add_line(table, line, field_number(function, "self_instructions"));
    }
    table_render(table, out);
}

static void write_function(const json_t *function, GString *out)
{
    const json_t *files = json_object_get(function, "files");
    EACH_ROW (file, files)
        write_file(file, function, out);
    uint64_t unplaced = field_count(function, "instructions_without_lines");
    if (json_array_size(files) == 0) {
        g_string_append_printf(out, "It has no line information. Use --disassembly, or %s.\n",
                               function_is_bytecode(function) ? "compile with -g" : "add lines with sonde symbolize");
    } else if (unplaced > 0) {
        append_instructions(out, unplaced, function_is_bytecode(function));
        g_string_append(out, unplaced == 1 ? " has no line.\n" : " have no line.\n");
    }
}

void source_write(const json_t *document, GString *out)
{
    if (json_array_size(json_object_get(document, "functions")) == 0) {
        append_no_lines(out);
        return;
    }
    listing_write(document, write_function, out);
    append_break(out);
    g_string_append(
        out, "A line's share is of its function's own instructions. The text is that of the file as it is now.\n");
}

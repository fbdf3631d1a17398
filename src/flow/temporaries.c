#include "flow/temporaries.h"

#include "base/scoped.h"

#include <string.h>

enum {
    MOST_LINES = 2000
};

typedef struct {
    char *name;
    size_t indent; /* of its first mention */
    int statement; /* likewise */
    bool is_temporary, is_used, is_block_over;
} Mention;

typedef struct {
    GArray *mentions; /* in the order of the first ones */
    GHashTable *numbers;
    bool is_fortran;
    int statement;
    bool is_at_start; /* of a statement */
    int parentheses;
} Reader;

static void mention_clear(void *mention)
{
    g_free(((Mention *)mention)->name);
}

static bool is_assignment(const char *after_name)
{
    const char *sign = after_name + strspn(after_name, " ");
    return sign[0] == '=' && !(sign[1] && strchr("=>", sign[1]));
}

static void note_name(Reader *reader, const char *start, size_t length, size_t indent)
{
    g_autofree char *name = reader->is_fortran ? g_ascii_strdown(start, (gssize)length) : g_strndup(start, length);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(reader->numbers, name));
    if (number == 0) {
        Mention first = {g_steal_pointer(&name), indent, reader->statement,
                         .is_temporary = reader->is_at_start && is_assignment(start + length)};
        g_array_append_val(reader->mentions, first);
        g_hash_table_insert(reader->numbers, first.name, GUINT_TO_POINTER(reader->mentions->len));
        return;
    }
    Mention *known = &g_array_index(reader->mentions, Mention, number - 1);
    known->is_temporary &= !known->is_block_over && known->statement != reader->statement;
    known->is_used |= !is_assignment(start + length);
}

static void end_statement(Reader *reader)
{
    reader->statement++;
    reader->is_at_start = true;
}

static void end_blocks_within(const Reader *reader, size_t indent)
{
    EACH_ITEM (Mention, mention, reader->mentions)
        mention->is_block_over |= mention->indent > indent;
}

static bool is_comment(const Reader *reader, const char *at)
{
    return reader->is_fortran ? *at == '!' : *at == '#' || g_str_has_prefix(at, "//") || g_str_has_prefix(at, "/*");
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (g_ascii_isalnum(at[length]) || at[length] == '_')
        length++;
    return length;
}

/* What follows a brace on its line is in a block that no indentation shows. */
static void read_line(Reader *reader, const char *text, size_t indent)
{
    bool has_opened = false;
    char last = ' ';
    for (const char *at = text + indent; *at && !is_comment(reader, at); at += MAX(word_length(at), 1)) {
        if (*at == ' ')
            continue;
        if (word_length(at) > 0 && last != '.' && last != '%')
            note_name(reader, at, word_length(at), indent + has_opened);
        reader->parentheses += (*at == '(') - (*at == ')');
        reader->is_at_start = false;
        has_opened |= *at == '{';
        if (*at == '}')
            end_blocks_within(reader, indent);
        if (strchr(";{}", *at) && reader->parentheses == 0)
            end_statement(reader);
        last = *at;
    }
    if (reader->is_fortran && last != '&')
        end_statement(reader);
}

GStrv temporaries_find(const GPtrArray *lines, int line, bool is_fortran)
{
    g_autoptr(GArray) mentions = g_array_new(FALSE, FALSE, sizeof(Mention));
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_set_clear_func(mentions, mention_clear);
    Reader reader = {mentions, numbers, .is_fortran = is_fortran};
    size_t loop_indent = strspn(g_ptr_array_index(lines, line - 1), " ");
    for (int at = line; at <= (int)lines->len && at < line + MOST_LINES; at++) {
        const char *text = g_ptr_array_index(lines, at - 1);
        size_t indent = strspn(text, " ");
        if (!text[indent] || is_comment(&reader, text + indent))
            continue;
        if (at > line && indent <= loop_indent && !(at == line + 1 && text[indent] == '{'))
            break;
        end_blocks_within(&reader, indent);
        read_line(&reader, text, indent);
    }
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    EACH_ITEM (Mention, mention, mentions)
        if (mention->is_temporary && mention->is_used)
            g_strv_builder_add(names, mention->name);
    return g_strv_builder_end(names);
}

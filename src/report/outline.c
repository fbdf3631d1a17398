#include "report/outline.h"

#include "base/text.h"

enum {
    CHAIN_HEAD = 5, /* rows kept at each end of a long chain */
    CHAIN_TAIL = 3,
    FEWEST_HIDDEN = 5,
    FORKS_DRAWN = 14, /* a row under more forks than these shows the nearest, after a count of the rest */
};

typedef struct {
    size_t depth;
    size_t forks; /* on the way here, the row's own included */
    bool has_elder, has_younger;
} Position;

static bool position_is_fork(const Position *position)
{
    return position->has_elder || position->has_younger;
}

/* The array ends with one empty position, so that every row has a next. */
static Position *positions_find(const json_t *rows)
{
    size_t count = json_array_size(rows);
    Position *positions = g_new0(Position, count + 1);
    g_autofree size_t *latest_at_depth = g_new0(size_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        size_t depth = positions[i].depth = field_count(json_array_get(rows, i), "depth");
        if (i > 0 && depth <= positions[i - 1].depth)
            positions[i].has_elder = positions[latest_at_depth[depth]].has_younger = true;
        latest_at_depth[depth] = i;
    }
    for (size_t i = 0; i < count; i++) {
        size_t depth = positions[i].depth;
        positions[i].forks =
            (depth > 0 ? positions[latest_at_depth[depth - 1]].forks : 0) + position_is_fork(&positions[i]);
        latest_at_depth[depth] = i;
    }
    return positions;
}

/* How many rows in a row, from `first`, are plain only children that each have an only child. */
static size_t chain_length(const Outline *outline, const json_t *rows, const Position *positions, size_t first)
{
    size_t end = first;
    while (outline->is_plain && !position_is_fork(&positions[end]) && positions[end + 1].depth > positions[end].depth &&
           !position_is_fork(&positions[end + 1]) && outline->is_plain(json_array_get(rows, end)))
        end++;
    return end - first;
}

/* `fork_goes_on[N]` says whether the Nth fork above has branches still to come. */
static void table_add_branches(Table *table, const Position *position, const bool *fork_goes_on, const char *label)
{
    g_autoptr(GString) line = g_string_new(NULL);
    size_t undrawn = position->forks > FORKS_DRAWN ? position->forks - FORKS_DRAWN : 0;
    if (undrawn > 0)
        g_string_printf(line, "[+%zu] ", undrawn);
    for (size_t fork = undrawn + 1; fork <= position->forks; fork++) {
        if (fork == position->forks && position_is_fork(position))
            g_string_append(line, fork_goes_on[fork] ? "├─ " : "└─ ");
        else
            g_string_append(line, fork_goes_on[fork] ? "│  " : "   ");
    }
    table_add(table, g_string_append(line, label)->str);
}

void outline_fill(const Outline *outline, const json_t *rows, Table *table)
{
    size_t count = json_array_size(rows);
    g_autofree Position *positions = positions_find(rows);
    g_autofree bool *fork_goes_on = g_new0(bool, count + 1);
    size_t chain_start = 0;
    size_t chain_end = 0;
    for (size_t i = 0; i < count;) {
        if (i >= chain_end) {
            chain_start = i;
            chain_end = i + chain_length(outline, rows, positions, i);
        }
        if (position_is_fork(&positions[i]))
            fork_goes_on[positions[i].forks] = positions[i].has_younger;
        bool hide = i == chain_start + CHAIN_HEAD && chain_end >= i + FEWEST_HIDDEN + CHAIN_TAIL;
        size_t taken = hide ? chain_end - CHAIN_TAIL - i : 1;
        g_autofree char *label = hide ? g_strdup_printf("… %s more %s …", text_count(taken).text, outline->rows_noun)
                                      : outline->label(json_array_get(rows, i));
        if (hide)
            table_skip(table, outline->figure_columns);
        else
            outline->add_figures(table, json_array_get(rows, i));
        table_add_branches(table, &positions[i], fork_goes_on, label);
        i += taken;
    }
}

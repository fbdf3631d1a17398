#include "flow/runtime/marks.h"

#include "translate/runtime/table.h"

enum {
    MOST_MARKS = 1 << 20
};

Mark *marks;
static Table known;
static MarkId mark_count;

void marks_begin(void)
{
    marks = marks ?: heap_take_pages(MOST_MARKS * sizeof *marks);
    table_clear(&known);
    mark_count = 0;
}

static bool is_mark(uint32_t id, const void *key)
{
    return marks_are_equal(&marks[id], key);
}

MarkId marks_add(Mark mark)
{
    uint32_t hash = hash_of((uint64_t)mark.link << 32 | mark.outer, 2 * mark.span + mark.is_accumulating);
    const TableEntry *entry = table_find(&known, hash, is_mark, &mark);
    if (entry)
        return entry->ref;
    if (mark_count + 1 == MOST_MARKS) {
        mark.loop->record->doubts |= DOUBT_TOO_MANY;
        return mark.outer;
    }
    mark.is_any_accumulating = mark.is_accumulating || marks[mark.outer].is_any_accumulating;
    marks[++mark_count] = mark;
    table_add(&known, hash, mark_count);
    return mark_count;
}

#include "classfile/code_tables.h"

#include "classfile/frames.h"

enum {
    VARIABLE_DETAIL_BYTES = 4
};

static void move_handlers(const Layout *layout, Writer *out)
{
    Reader handlers = layout->method->handlers;
    write_u2(out, (unsigned)(handlers.left / HANDLER_BYTES));
    while (reader_has_more(&handlers)) {
        Handler handler = handler_next(&handlers);
        write_u2(out, layout->moves[handler.start].label);
        write_u2(out, layout->moves[handler.end].label);
        write_u2(out, layout->moves[handler.target].label);
        write_u2(out, handler.type_index);
    }
}

/* What held from the method's start still does: a stack can overflow in the first probe. */
static uint32_t moved_start(const Layout *layout, uint32_t offset)
{
    return offset == 0 ? 0 : layout->moves[offset].label;
}

static bool move_lines(const Layout *layout, Reader lines, Writer *out)
{
    unsigned count = read_u2(&lines);
    write_u2(out, count);
    for (; count > 0 && !lines.failed; count--) {
        uint32_t offset = read_u2(&lines);
        if (offset >= layout->method->code.left)
            return false;
        while (!layout_has_instruction(layout, offset))
            offset--;
        write_u2(out, moved_start(layout, offset));
        write_u2(out, read_u2(&lines));
    }
    return !lines.failed && !reader_has_more(&lines);
}

static bool move_variables(const Layout *layout, Reader variables, Writer *out)
{
    unsigned count = read_u2(&variables);
    write_u2(out, count);
    for (; count > 0 && !variables.failed; count--) {
        uint32_t start = read_u2(&variables);
        uint32_t end = start + read_u2(&variables);
        if (!layout_has_instruction(layout, start) || !layout_has_instruction(layout, end))
            return false;
        write_u2(out, moved_start(layout, start));
        write_u2(out, moved_start(layout, end) - moved_start(layout, start));
        write_rest(out, reader_take(&variables, VARIABLE_DETAIL_BYTES));
        unsigned local = read_u2(&variables);
        if (local >= layout->method->max_locals)
            return false;
        write_u2(out, local);
    }
    return !variables.failed && !reader_has_more(&variables);
}

static bool move_attribute(Pool *pool, const Layout *layout, const Attribute *attribute, Writer *out)
{
    size_t mark = write_attribute_start(out, attribute->name_index);
    bool is_sound;
    if (name_is(attribute->name, "StackMapTable"))
        is_sound = frames_rewrite(pool, layout, attribute->body, out);
    else if (name_is(attribute->name, "LineNumberTable"))
        is_sound = move_lines(layout, attribute->body, out);
    else
        is_sound = move_variables(layout, attribute->body, out);
    write_attribute_end(out, mark);
    return is_sound;
}

bool code_tables_rewrite(Pool *pool, const Layout *layout, Writer *out)
{
    move_handlers(layout, out);
    size_t count_at = out->size;
    write_u2(out, 0);
    unsigned count = 0;
    bool has_frames = pool->file->version >= FIRST_VERSION_WITH_FRAMES;
    bool lacks_frames = has_frames && layout->guard_end > 0;
    for (Reader attributes = layout->method->code_attributes; reader_has_more(&attributes);) {
        Attribute attribute = attribute_next(pool->file, &attributes);
        bool is_frames = has_frames && name_is(attribute.name, "StackMapTable");
        if (!is_frames && !name_is(attribute.name, "LineNumberTable") &&
            !name_is(attribute.name, "LocalVariableTable") && !name_is(attribute.name, "LocalVariableTypeTable"))
            continue;
        if (!move_attribute(pool, layout, &attribute, out))
            return false;
        lacks_frames &= !is_frames;
        count++;
    }
    Name frames = name_of("StackMapTable");
    if (lacks_frames && !move_attribute(pool, layout, &(Attribute){pool_add_text(pool, frames), .name = frames}, out))
        return false;
    write_u2_at(out, count_at, count + lacks_frames);
    return count + lacks_frames <= UINT16_MAX;
}

void code_tables_read_lines(const ClassFile *file, const Method *method, uint16_t *lines)
{
    memset(lines, 0, method->code.left * sizeof *lines);
    for (Reader attributes = method->code_attributes; reader_has_more(&attributes);) {
        Attribute attribute = attribute_next(file, &attributes);
        for (unsigned left = name_is(attribute.name, "LineNumberTable") ? read_u2(&attribute.body) : 0; left > 0;
             left--) {
            uint16_t offset = read_u2(&attribute.body);
            uint16_t line = read_u2(&attribute.body);
            if (offset < method->code.left && !attribute.body.failed)
                lines[offset] = line;
        }
    }
    for (size_t offset = 1; offset < method->code.left; offset++)
        lines[offset] = lines[offset] ?: lines[offset - 1];
}

#include "classfile/frames.h"

/* A frame's first byte. The first two carry its distance from the frame before. */
enum {
    FRAME_SAME = 0,
    FRAME_ONE_ITEM = 64,
    FRAME_RESERVED = 128,
    FRAME_FAR_ONE_ITEM = 247,
    FRAME_FAR_SAME = 251, /* up to three less drops locals, and up to three more adds them */
    FRAME_FULL = 255,
    NEAR_DISTANCES = 64,
};

typedef enum {
    TYPE_TOP,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_LONG,
    TYPE_NULL,
    TYPE_UNINITIALIZED_THIS,
    TYPE_OBJECT,
    TYPE_UNINITIALIZED,
} TypeTag;

typedef struct {
    uint8_t tag;
    uint16_t detail; /* a class's index, or the offset of a `new` */
} Type;

typedef struct {
    Type *types;
    uint32_t count;
    uint32_t room;
} Types;

typedef struct {
    Pool *pool;
    const Layout *layout;
    Reader in;
    Writer *out;
    Types locals;
    Types stack;
    bool has_new_locals;
    int64_t old_offset; /* of the frame before */
    int64_t new_offset;
} Mover;

static void add_type(Mover *mover, Types *types, Type type)
{
    if (types->count < types->room)
        types->types[types->count++] = type;
    else
        reader_fail(&mover->in);
}

static Type type_of_parameter(Pool *pool, Name type)
{
    switch (type.bytes[0]) {
    case '[':
        return (Type){TYPE_OBJECT, pool_class(pool, type)};
    case 'L':
        return (Type){TYPE_OBJECT, pool_class(pool, (Name){type.bytes + 1, type.length - 2})};
    case 'J':
        return (Type){TYPE_LONG, 0};
    case 'D':
        return (Type){TYPE_DOUBLE, 0};
    case 'F':
        return (Type){TYPE_FLOAT, 0};
    default:
        return (Type){TYPE_INTEGER, 0};
    }
}

static void add_parameters(Mover *mover)
{
    const Method *method = mover->layout->method;
    if (name_is(method->name, "<init>"))
        add_type(mover, &mover->locals, (Type){TYPE_UNINITIALIZED_THIS, 0});
    else if (!(method->access & ACCESS_STATIC) && !name_is(method->name, "<clinit>"))
        add_type(mover, &mover->locals, (Type){TYPE_OBJECT, mover->pool->file->name_index});
    Name rest = descriptor_parameters(method->descriptor);
    for (Name type; (type = descriptor_next(&rest)).length > 0;)
        add_type(mover, &mover->locals, type_of_parameter(mover->pool, type));
}

static void read_types(Mover *mover, Types *types, unsigned count)
{
    for (; count > 0 && !mover->in.failed; count--) {
        Type type = {read_u1(&mover->in), 0};
        type.detail = type.tag >= TYPE_OBJECT ? read_u2(&mover->in) : 0;
        bool is_sound = type.tag == TYPE_UNINITIALIZED
                            ? layout_has_instruction(mover->layout, type.detail)
                            : type.tag < TYPE_UNINITIALIZED && type.detail < mover->pool->file->constant_count;
        if (is_sound)
            add_type(mover, types, type);
        else
            reader_fail(&mover->in);
    }
}

static void change_locals(Mover *mover, uint8_t kind)
{
    mover->has_new_locals = true;
    if (kind == FRAME_FULL) {
        mover->locals.count = 0;
        read_types(mover, &mover->locals, read_u2(&mover->in));
        read_types(mover, &mover->stack, read_u2(&mover->in));
    } else if (kind > FRAME_FAR_SAME) {
        read_types(mover, &mover->locals, kind - FRAME_FAR_SAME);
    } else if (mover->locals.count >= (uint32_t)(FRAME_FAR_SAME - kind)) {
        mover->locals.count -= FRAME_FAR_SAME - kind;
    } else {
        reader_fail(&mover->in);
    }
}

static void read_frame(Mover *mover)
{
    uint8_t kind = read_u1(&mover->in);
    mover->old_offset += 1 + (kind < FRAME_RESERVED ? kind % NEAR_DISTANCES : read_u2(&mover->in));
    mover->stack.count = 0;
    if ((kind >= FRAME_RESERVED && kind < FRAME_FAR_ONE_ITEM) ||
        !layout_has_instruction(mover->layout, (uint64_t)mover->old_offset))
        reader_fail(&mover->in);
    else if (kind >= FRAME_ONE_ITEM && kind <= FRAME_FAR_ONE_ITEM)
        read_types(mover, &mover->stack, 1);
    else if (kind > FRAME_FAR_ONE_ITEM && kind != FRAME_FAR_SAME)
        change_locals(mover, kind);
}

static void write_types(const Mover *mover, const Types *types)
{
    for (const Type *type = types->types; type < types->types + types->count; type++) {
        write_u1(mover->out, type->tag);
        if (type->tag == TYPE_OBJECT)
            write_u2(mover->out, type->detail);
        else if (type->tag == TYPE_UNINITIALIZED)
            write_u2(mover->out, mover->layout->moves[type->detail].instruction);
    }
}

static void write_locals(Mover *mover)
{
    int64_t unused = mover->layout->method->max_locals;
    for (uint32_t i = 0; i < mover->locals.count; i++)
        unused -= mover->locals.types[i].tag == TYPE_LONG || mover->locals.types[i].tag == TYPE_DOUBLE ? 2 : 1;
    if (unused < 0)
        reader_fail(&mover->in);
    int64_t added = mover->layout->keeps_frame ? unused + 1 : 0;
    write_u2(mover->out, (unsigned)(mover->locals.count + added));
    write_types(mover, &mover->locals);
    for (; added > 0 && !mover->out->failed; added--)
        write_u1(mover->out, added > 1 ? TYPE_TOP : TYPE_LONG);
}

static void write_frame(Mover *mover, uint32_t offset)
{
    unsigned distance = (unsigned)(offset - mover->new_offset - 1);
    mover->new_offset = offset;
    if (!mover->has_new_locals && distance < NEAR_DISTANCES) {
        write_u1(mover->out, (mover->stack.count ? FRAME_ONE_ITEM : FRAME_SAME) + distance);
    } else {
        write_u1(mover->out, mover->has_new_locals ? FRAME_FULL
                             : mover->stack.count  ? FRAME_FAR_ONE_ITEM
                                                   : FRAME_FAR_SAME);
        write_u2(mover->out, distance);
    }
    if (mover->has_new_locals) {
        write_locals(mover);
        write_u2(mover->out, mover->stack.count);
    }
    write_types(mover, &mover->stack);
    mover->has_new_locals = false;
}

bool frames_rewrite(Pool *pool, const Layout *layout, Reader frames, Writer *out)
{
    const Method *method = layout->method;
    FREED Type *types = malloc((method->max_locals + method->max_stack + 1U) * sizeof *types);
    out->failed |= !types;
    unsigned count = frames.bytes ? read_u2(&frames) : 0;
    Mover mover = {pool, layout, frames, out, .old_offset = -1, .new_offset = -1};
    if (!types)
        return true;
    mover.locals = (Types){types, 0, method->max_locals};
    mover.stack = (Types){types + method->max_locals, 0, method->max_stack};
    write_u2(out, count + (layout->guard_end > 0));
    if (layout->guard_end > 0)
        write_frame(&mover, layout->guard_end);
    add_parameters(&mover);
    mover.has_new_locals = true;
    for (; count > 0 && !mover.in.failed; count--) {
        read_frame(&mover);
        if (!mover.in.failed)
            write_frame(&mover, layout->moves[mover.old_offset].label);
    }
    return !mover.in.failed && !reader_has_more(&mover.in);
}

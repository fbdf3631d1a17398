#include "classfile/indexes.h"

/* A shape has a letter for each field: i for an index, n for another two-byte number, b for a byte, and a for an
 * attribute. A star is a count, of repeats of all that follows it. */
static const char *const constant_shapes[CONSTANT_TAG_LIMIT] = {
    [CONSTANT_CLASS] = "i",
    [CONSTANT_STRING] = "i",
    [CONSTANT_FIELD] = "ii",
    [CONSTANT_METHOD] = "ii",
    [CONSTANT_INTERFACE_METHOD] = "ii",
    [CONSTANT_NAME_AND_TYPE] = "ii",
    [CONSTANT_METHOD_HANDLE] = "bi",
    [CONSTANT_METHOD_TYPE] = "i",
    [CONSTANT_DYNAMIC] = "ni",
    [CONSTANT_INVOKE_DYNAMIC] = "ni",
};

static const struct {
    const char *name, *shape;
} attribute_shapes[] = {
    {"BootstrapMethods", "*i*i"},
    {"ConstantValue", "i"},
    {"EnclosingMethod", "ii"},
    {"Exceptions", "*i"},
    {"InnerClasses", "*iiin"},
    {"LocalVariableTable", "*nniin"},
    {"LocalVariableTypeTable", "*nniin"},
    {"NestHost", "i"},
    {"NestMembers", "*i"},
    {"PermittedSubclasses", "*i"},
    {"Record", "*ii*a"},
    {"Signature", "i"},
    {"SourceFile", "i"},
};

uint16_t index_read(const ClassFile *file, Reader *reader)
{
    uint16_t index = read_u2(reader);
    if (index >= file->constant_count)
        reader_fail(reader);
    return index;
}

/* Of the attributes of a record's component, the JVM follows only the signature. */
static bool component_attribute_fits(const ClassFile *file, Reader *reader)
{
    Attribute attribute = attribute_next(file, reader);
    return attribute.name_index < file->constant_count &&
           (!name_is(attribute.name, "Signature") || indexes_fit_in_attribute(file, &attribute));
}

static bool shape_fits(const ClassFile *file, const char *shape, Reader *reader)
{
    for (; *shape && *shape != '*'; shape++) {
        bool fits = true;
        if (*shape == 'i')
            fits = read_u2(reader) < file->constant_count;
        else if (*shape == 'a')
            fits = component_attribute_fits(file, reader);
        else
            reader_take(reader, *shape == 'b' ? 1 : 2);
        if (!fits)
            return false;
    }
    for (unsigned left = *shape ? read_u2(reader) : 0; left > 0 && !reader->failed; left--)
        if (!shape_fits(file, shape + 1, reader))
            return false;
    return true;
}

bool indexes_fit_in_constants(const ClassFile *file)
{
    for (unsigned index = 1; index < file->constant_count; index++) {
        const uint8_t *tag = file->constants[index];
        if (!tag || !constant_shapes[*tag])
            continue;
        Reader fields = class_constant(file, index, *tag);
        if (!shape_fits(file, constant_shapes[*tag], &fields))
            return false;
    }
    return true;
}

bool indexes_fit_in_attribute(const ClassFile *file, const Attribute *attribute)
{
    Reader body = attribute->body;
    for (size_t i = 0; i < sizeof attribute_shapes / sizeof *attribute_shapes; i++)
        if (name_is(attribute->name, attribute_shapes[i].name))
            return shape_fits(file, attribute_shapes[i].shape, &body);
    return true;
}

#include "classfile/class_file.h"

#include "classfile/indexes.h"

#define CLASS_MAGIC 0xcafebabe

static const Name no_name = {"", 0};

/* After the tag; for text, before the text itself. */
static const uint8_t constant_sizes[CONSTANT_TAG_LIMIT] = {
    [CONSTANT_UTF8] = 2,           [CONSTANT_INTEGER] = 4,
    [CONSTANT_FLOAT] = 4,          [CONSTANT_LONG] = 8,
    [CONSTANT_DOUBLE] = 8,         [CONSTANT_CLASS] = 2,
    [CONSTANT_STRING] = 2,         [CONSTANT_FIELD] = 4,
    [CONSTANT_METHOD] = 4,         [CONSTANT_INTERFACE_METHOD] = 4,
    [CONSTANT_NAME_AND_TYPE] = 4,  [CONSTANT_METHOD_HANDLE] = 3,
    [CONSTANT_METHOD_TYPE] = 2,    [CONSTANT_DYNAMIC] = 4,
    [CONSTANT_INVOKE_DYNAMIC] = 4, [CONSTANT_MODULE] = 2,
    [CONSTANT_PACKAGE] = 2,
};

Reader class_constant(const ClassFile *file, unsigned index, ConstantTag tag)
{
    const uint8_t *constant = index < file->constant_count ? file->constants[index] : NULL;
    if (!constant || *constant != tag)
        return (Reader){.failed = true};
    return (Reader){.bytes = constant + 1, .left = (size_t)(file->pool_end - constant - 1)};
}

Name class_text(const ClassFile *file, unsigned index)
{
    Reader constant = class_constant(file, index, CONSTANT_UTF8);
    size_t length = read_u2(&constant);
    return constant.failed ? no_name : (Name){(const char *)constant.bytes, length};
}

Name class_named(const ClassFile *file, unsigned index)
{
    Reader constant = class_constant(file, index, CONSTANT_CLASS);
    return class_text(file, read_u2(&constant));
}

Member class_member(const ClassFile *file, unsigned index)
{
    static const ConstantTag tags[] = {CONSTANT_METHOD, CONSTANT_FIELD, CONSTANT_INTERFACE_METHOD,
                                       CONSTANT_INVOKE_DYNAMIC};
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++) {
        Reader constant = class_constant(file, index, tags[i]);
        if (constant.failed)
            continue;
        uint16_t owner_index = read_u2(&constant);
        Reader name_and_type = class_constant(file, read_u2(&constant), CONSTANT_NAME_AND_TYPE);
        Name name = class_text(file, read_u2(&name_and_type));
        return (Member){tags[i] == CONSTANT_INVOKE_DYNAMIC ? no_name : class_named(file, owner_index), name,
                        class_text(file, read_u2(&name_and_type))};
    }
    return (Member){no_name, no_name, no_name};
}

bool class_mentions(const ClassFile *file, const char *class_name)
{
    for (unsigned index = 1; index < file->constant_count; index++)
        if (name_is(class_named(file, index), class_name))
            return true;
    return false;
}

/* What lies between two states of one reader. */
static Reader read_since(Reader before, const Reader *after)
{
    return after->failed ? *after : reader_take(&before, before.left - after->left);
}

Attribute attribute_next(const ClassFile *file, Reader *attributes)
{
    Reader before = *attributes;
    uint16_t name_index = read_u2(attributes);
    Reader body = reader_take(attributes, read_u4(attributes));
    Name name = class_text(file, name_index);
    if (name.length == 0 && class_constant(file, name_index, CONSTANT_UTF8).failed)
        reader_fail(attributes);
    return (Attribute){name_index, name, body, read_since(before, attributes)};
}

/* Moves past a list of attributes, and returns it without its count. */
static Reader take_attributes(const ClassFile *file, Reader *reader)
{
    unsigned count = read_u2(reader);
    Reader before = *reader;
    while (count-- > 0 && !reader->failed) {
        Attribute attribute = attribute_next(file, reader);
        if (!indexes_fit_in_attribute(file, &attribute))
            reader_fail(reader);
    }
    return read_since(before, reader);
}

static Attribute find_attribute(const ClassFile *file, Reader attributes, const char *name)
{
    while (reader_has_more(&attributes)) {
        Attribute attribute = attribute_next(file, &attributes);
        if (name_is(attribute.name, name))
            return attribute;
    }
    return (Attribute){.name = no_name};
}

Handler handler_next(Reader *handlers)
{
    Handler handler;
    handler.start = read_u2(handlers);
    handler.end = read_u2(handlers);
    handler.target = read_u2(handlers);
    handler.type_index = read_u2(handlers);
    return handler;
}

static Refusal read_pool(ClassFile *file, Reader *reader)
{
    unsigned count = read_u2(reader);
    file->constants = calloc(count + 1, sizeof *file->constants);
    if (!file->constants)
        return REFUSAL_NO_MEMORY;
    unsigned index = 1;
    while (index < count && !reader->failed) {
        file->constants[index] = reader->bytes;
        uint8_t tag = read_u1(reader);
        if (!reader->failed && (tag >= CONSTANT_TAG_LIMIT || constant_sizes[tag] == 0))
            return REFUSAL_UNKNOWN_CONSTANT;
        reader_take(reader, tag == CONSTANT_UTF8 ? read_u2(reader) : constant_sizes[tag]);
        index += tag == CONSTANT_LONG || tag == CONSTANT_DOUBLE ? 2 : 1;
    }
    if (reader->failed || index != count)
        return REFUSAL_MALFORMED;
    file->constant_count = (uint16_t)count;
    file->pool_end = reader->bytes;
    return indexes_fit_in_constants(file) ? REFUSAL_NONE : REFUSAL_MALFORMED;
}

static bool read_method(const ClassFile *file, Reader *reader, Method *method)
{
    method->access = read_u2(reader);
    method->name = class_text(file, read_u2(reader));
    method->descriptor = class_text(file, read_u2(reader));
    method->code_attribute = find_attribute(file, take_attributes(file, reader), "Code");
    if (reader->failed || method->name.length == 0 || descriptor_result(method->descriptor).length == 0)
        return false;
    if (!method->code_attribute.whole.bytes)
        return true;
    Reader body = method->code_attribute.body;
    method->max_stack = read_u2(&body);
    method->max_locals = read_u2(&body);
    method->code = reader_take(&body, read_u4(&body));
    method->handlers = reader_take(&body, (uint64_t)read_u2(&body) * HANDLER_BYTES);
    method->code_attributes = take_attributes(file, &body);
    return !body.failed && !reader_has_more(&body) && method_has_code(method) && method->code.left <= UINT16_MAX;
}

static Reader take_interfaces(const ClassFile *file, Reader *reader)
{
    unsigned count = read_u2(reader);
    Reader before = *reader;
    while (count-- > 0 && !reader->failed)
        index_read(file, reader);
    return read_since(before, reader);
}

/* Its access, name, descriptor and attributes. */
static void skip_field(const ClassFile *file, Reader *reader)
{
    read_u2(reader);
    index_read(file, reader);
    index_read(file, reader);
    take_attributes(file, reader);
}

static Refusal read_members(ClassFile *file, Reader *reader)
{
    for (unsigned left = read_u2(reader); left > 0 && !reader->failed; left--)
        skip_field(file, reader);
    unsigned count = read_u2(reader);
    file->methods = calloc(count + 1, sizeof *file->methods);
    if (!file->methods)
        return REFUSAL_NO_MEMORY;
    for (unsigned i = 0; i < count; i++)
        if (!read_method(file, reader, &file->methods[i]))
            return REFUSAL_MALFORMED;
    Reader source = find_attribute(file, take_attributes(file, reader), "SourceFile").body;
    file->source_file = class_text(file, read_u2(&source));
    if (reader->failed || file->name.length == 0)
        return REFUSAL_MALFORMED;
    file->method_count = (uint16_t)count;
    return REFUSAL_NONE;
}

Refusal class_file_read(ClassFile *file, const uint8_t *bytes, size_t size)
{
    Reader reader = {.bytes = bytes, .left = size};
    *file = (ClassFile){reader, .name = no_name, .super_name = no_name, .source_file = no_name};
    if (read_u4(&reader) != CLASS_MAGIC)
        return REFUSAL_MALFORMED;
    read_u2(&reader);
    file->version = read_u2(&reader);
    Refusal refusal = file->version > NEWEST_CLASS_VERSION ? REFUSAL_NEWER_VERSION : read_pool(file, &reader);
    if (refusal)
        return refusal;
    file->access = read_u2(&reader);
    file->name_index = read_u2(&reader);
    file->name = class_named(file, file->name_index);
    file->super_name = class_named(file, index_read(file, &reader));
    file->interfaces = take_interfaces(file, &reader);
    return read_members(file, &reader);
}

void class_file_clear(ClassFile *file)
{
    free(file->constants);
    free(file->methods);
}

Name descriptor_next(Name *rest)
{
    size_t length = 0;
    while (length < rest->length && rest->bytes[length] == '[')
        length++;
    if (length == rest->length || rest->bytes[length] == ')')
        return no_name;
    const char *end = rest->bytes + length;
    if (*end == 'L')
        end = memchr(end, ';', rest->length - length);
    if (!end)
        return no_name;
    Name type = {rest->bytes, (size_t)(end + 1 - rest->bytes)};
    *rest = (Name){end + 1, rest->length - type.length};
    return type;
}

Name descriptor_parameters(Name descriptor)
{
    return name_starts_with(descriptor, "(") ? (Name){descriptor.bytes + 1, descriptor.length - 1} : no_name;
}

Name descriptor_result(Name descriptor)
{
    Name rest = descriptor_parameters(descriptor);
    while (descriptor_next(&rest).length > 0) {
    }
    return name_starts_with(rest, ")") ? (Name){rest.bytes + 1, rest.length - 1} : no_name;
}

unsigned type_width(Name type)
{
    if (name_is(type, "V"))
        return 0;
    return name_is(type, "J") || name_is(type, "D") ? 2 : 1;
}

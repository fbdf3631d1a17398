/* A class file, read as far as counting needs. It borrows the bytes, which may be anything. */
#pragma once

#include "classfile/bytes.h"
#include "classfile/refusal.h"

enum {
    NEWEST_CLASS_VERSION = 69, /* Java 25 */
    FIRST_VERSION_WITH_FRAMES = 50,
    POOL_COUNT_AT = 8,
    HANDLER_BYTES = 8,
};

enum {
    ACCESS_PRIVATE = 0x2,
    ACCESS_STATIC = 0x8,
    ACCESS_FINAL = 0x10,
    ACCESS_NATIVE = 0x100,
    ACCESS_ABSTRACT = 0x400,
};

typedef enum {
    CONSTANT_UTF8 = 1,
    CONSTANT_INTEGER = 3,
    CONSTANT_FLOAT,
    CONSTANT_LONG,
    CONSTANT_DOUBLE,
    CONSTANT_CLASS,
    CONSTANT_STRING,
    CONSTANT_FIELD,
    CONSTANT_METHOD,
    CONSTANT_INTERFACE_METHOD,
    CONSTANT_NAME_AND_TYPE,
    CONSTANT_METHOD_HANDLE = 15,
    CONSTANT_METHOD_TYPE,
    CONSTANT_DYNAMIC,
    CONSTANT_INVOKE_DYNAMIC,
    CONSTANT_MODULE,
    CONSTANT_PACKAGE,
    CONSTANT_TAG_LIMIT,
} ConstantTag;

typedef struct {
    uint16_t name_index;
    Name name;
    Reader body;
    Reader whole; /* with its name and length */
} Attribute;

typedef struct {
    uint16_t access;
    Name name;
    Name descriptor;
    Attribute code_attribute; /* its `whole` has no bytes in a native or abstract method */
    uint16_t max_stack;
    uint16_t max_locals;
    Reader code;
    Reader handlers;
    Reader code_attributes;
} Method;

typedef struct {
    Reader whole;
    uint16_t version;
    uint16_t constant_count;
    const uint8_t **constants; /* each at its tag; NULL where an index has none */
    const uint8_t *pool_end;
    uint16_t access;
    uint16_t name_index;
    Name name;
    Name super_name; /* these two may be empty */
    Name source_file;
    Reader interfaces;
    uint16_t method_count;
    Method *methods;
} ClassFile;

/* Clear it whatever the result. */
Refusal class_file_read(ClassFile *file, const uint8_t *bytes, size_t size);
void class_file_clear(ClassFile *file);

/* The constant's fields, after its tag. The reader has failed where the index holds no constant of that kind. */
Reader class_constant(const ClassFile *file, unsigned index, ConstantTag tag);

/* Each is empty where the index holds something else. */
Name class_text(const ClassFile *file, unsigned index);
Name class_named(const ClassFile *file, unsigned index);

/* A field or a method. That of invokedynamic has no owner. */
typedef struct {
    Name owner;
    Name name;
    Name descriptor;
} Member;

Member class_member(const ClassFile *file, unsigned index);

bool class_mentions(const ClassFile *file, const char *class_name);

Attribute attribute_next(const ClassFile *file, Reader *attributes);

typedef struct {
    uint16_t start, end, target, type_index;
} Handler;

Handler handler_next(Reader *handlers);

static inline bool method_has_code(const Method *method)
{
    return method->code.left > 0;
}

/* A descriptor is read one type at a time: `rest` starts at the first. Empty at ")", at the end, and at nonsense. */
Name descriptor_next(Name *rest);
Name descriptor_parameters(Name descriptor);
Name descriptor_result(Name descriptor);
/* The places that a value takes on the stack or among the locals. */
unsigned type_width(Name type);

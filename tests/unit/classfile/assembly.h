/* Writes small class files. All start with the same constants, and each method has two locals and a stack of two. */
#pragma once

#include "class_checks.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
    OP_POP = 87,
    OP_TABLESWITCH = 170,
    OP_LOOKUPSWITCH = 171,
    JAVA_6 = 50,
    JAVA_8 = 52,
};

/* The constant pool. */
enum {
    TEXT_SAMPLE = 1,
    TEXT_OBJECT,
    TEXT_RUN,
    TEXT_TYPE,
    TEXT_CODE,
    TEXT_FRAMES,
    TEXT_LINES,
    TEXT_ATTRIBUTE,
    CLASS_SAMPLE,
    CLASS_OBJECT,
    RUN_AND_TYPE,
    METHOD_RUN,
    FIRST_FREE_CONSTANT,
};

#define U2(value) (uint8_t)((unsigned)(value) >> 8), (uint8_t)(value)
#define U4(value) U2((unsigned)(value) >> 16), U2(value)
#define BYTES(...) ((Reader){.bytes = (const uint8_t[]){__VA_ARGS__}, .left = sizeof((uint8_t[]){__VA_ARGS__})})

typedef struct {
    Reader code;
    Reader handlers;
    Reader frames; /* the body of a StackMapTable */
    Reader lines;  /* the body of a LineNumberTable */
    unsigned line_table_copies;
} MethodSource;

/* What is left out gets a sound value. */
typedef struct {
    uint16_t version;
    Reader constant;         /* at FIRST_FREE_CONSTANT */
    unsigned constant_count; /* the pool is filled up to it */
    uint16_t super_index;
    uint16_t interface_index;
    Reader field;            /* its access, name and descriptor */
    const char *method_type; /* of instance methods; without it they are static, and (I)V */
    MethodSource methods[2];
    const char *attribute_name; /* of one on the class */
    Reader attribute;
} ClassSource;

static inline Reader written(const Writer *writer)
{
    return (Reader){.bytes = writer->bytes, .left = writer->size};
}

static inline void assemble_pool(const ClassSource *source, Writer *out)
{
    unsigned count = FIRST_FREE_CONSTANT + (source->constant.left > 0);
    write_u2(out, MAX(count, source->constant_count));
    const char *texts[] = {
        "Sample",
        "java/lang/Object",
        "run",
        source->method_type ?: "(I)V",
        "Code",
        "StackMapTable",
        "LineNumberTable",
        source->attribute_name ?: "Unknown",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        write_rest(out, BYTES(CONSTANT_UTF8, U2(strlen(texts[i]))));
        write_bytes(out, texts[i], strlen(texts[i]));
    }
    write_rest(out, BYTES(CONSTANT_CLASS, U2(TEXT_SAMPLE), CONSTANT_CLASS, U2(TEXT_OBJECT)));
    write_rest(out, BYTES(CONSTANT_NAME_AND_TYPE, U2(TEXT_RUN), U2(TEXT_TYPE)));
    write_rest(out, BYTES(CONSTANT_METHOD, U2(CLASS_SAMPLE), U2(RUN_AND_TYPE)));
    write_rest(out, source->constant);
    for (; count < source->constant_count; count++)
        write_rest(out, BYTES(CONSTANT_INTEGER, U4(count)));
}

static inline void assemble_attribute(uint16_t name_index, Reader body, Writer *out)
{
    write_rest(out, BYTES(U2(name_index), U4(body.left)));
    write_rest(out, body);
}

static inline void assemble_method(const MethodSource *source, uint16_t access, Writer *out)
{
    CLEARED_BY(writer_clear) Writer body = {0};
    write_rest(&body, BYTES(U2(2), U2(2), U4(source->code.left)));
    write_rest(&body, source->code);
    write_u2(&body, (unsigned)source->handlers.left / 8);
    write_rest(&body, source->handlers);
    unsigned line_tables = source->lines.left ? 1 + source->line_table_copies : 0;
    write_u2(&body, (source->frames.left > 0) + line_tables);
    if (source->frames.left)
        assemble_attribute(TEXT_FRAMES, source->frames, &body);
    for (unsigned i = 0; i < line_tables; i++)
        assemble_attribute(TEXT_LINES, source->lines, &body);
    write_rest(out, BYTES(U2(access), U2(TEXT_RUN), U2(TEXT_TYPE), U2(1)));
    assemble_attribute(TEXT_CODE, written(&body), out);
}

static inline Writer assemble(const ClassSource *source)
{
    Writer out = {0};
    write_rest(&out, BYTES(U4(0xcafebabe), U2(0), U2(source->version ?: JAVA_8)));
    assemble_pool(source, &out);
    write_rest(&out, BYTES(U2(0), U2(CLASS_SAMPLE), U2(source->super_index ?: CLASS_OBJECT)));
    write_rest(&out, source->interface_index ? BYTES(U2(1), U2(source->interface_index)) : BYTES(U2(0)));
    write_u2(&out, source->field.left > 0);
    if (source->field.left) {
        write_rest(&out, source->field);
        write_u2(&out, 0);
    }
    unsigned method_count = (source->methods[0].code.left > 0) + (source->methods[1].code.left > 0);
    write_u2(&out, method_count);
    for (unsigned i = 0; i < method_count; i++)
        assemble_method(&source->methods[i], source->method_type ? 0 : ACCESS_STATIC, &out);
    write_u2(&out, 1);
    assemble_attribute(TEXT_ATTRIBUTE, source->attribute, &out);
    assert_false(out.failed);
    return out;
}

/* A loop, a switch, a call and a handler, with frames and lines. */
static inline Writer assemble_varied(const char *method_type)
{
    // clang-format off
    MethodSource varied = {
        .code = BYTES(/*  0 */ OP_ILOAD_0,
                      /*  1 */ OP_TABLESWITCH, 0, 0, U4(31), U4(0), U4(1), U4(23), U4(-1),
                      /* 24 */ OP_ILOAD_0,
                      /* 25 */ OP_INVOKESTATIC, U2(METHOD_RUN),
                      /* 28 */ OP_GOTO, U2(-28),
                      /* 31 */ OP_POP,
                      /* 32 */ OP_RETURN),
        .handlers = BYTES(U2(24), U2(28), U2(31), U2(0)),
        .frames = BYTES(U2(4), 0, 250, U2(23), 64 + 6, 7, U2(CLASS_OBJECT), 252, U2(0), 1),
        .lines = BYTES(U2(2), U2(0), U2(10), U2(24), U2(11)),
    };
    // clang-format on
    return assemble(&(ClassSource){.method_type = method_type,
                                   .methods = {varied, {BYTES(OP_RETURN)}},
                                   .attribute_name = "SourceFile",
                                   .attribute = BYTES(U2(TEXT_SAMPLE))});
}

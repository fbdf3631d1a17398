/* The JVM's instruction set, as chapter 6 of its specification gives it. */
#pragma once

#include <stdint.h>

/* Those that some code asks for by name. */
enum {
    OP_NOP = 0,
    OP_ICONST_0 = 3,
    OP_BIPUSH = 16,
    OP_SIPUSH = 17,
    OP_LDC_W = 19,
    OP_LLOAD = 22,
    OP_ILOAD_0 = 26,
    OP_LLOAD_0 = 30,
    OP_ALOAD_1 = 43,
    OP_LSTORE = 55,
    OP_ISTORE_0 = 59,
    OP_LSTORE_0 = 63,
    OP_POP2 = 88,
    OP_IFEQ = 153,
    OP_GOTO = 167,
    OP_JSR = 168,
    OP_RET = 169,
    OP_IRETURN = 172,
    OP_ARETURN = 176,
    OP_RETURN = 177,
    OP_GETSTATIC = 178,
    OP_GETFIELD = 180,
    OP_INVOKEVIRTUAL = 182,
    OP_INVOKESPECIAL = 183,
    OP_INVOKESTATIC = 184,
    OP_INVOKEINTERFACE = 185,
    OP_ATHROW = 191,
    OP_WIDE = 196,
    OP_GOTO_W = 200,
    OP_JSR_W = 201,
    OPCODE_COUNT,
};

enum {
    IMPLIED_LOCALS = 4 /* as in iload_0 to iload_3 */
};

/* What follows the opcode. */
typedef enum {
    FORM_PLAIN,
    FORM_BYTE,
    FORM_SHORT,
    FORM_LOCAL,
    FORM_IMPLIED_LOCAL,
    FORM_INCREMENT,
    FORM_ARRAY_TYPE,
    FORM_BRANCH,
    FORM_FAR_BRANCH,
    FORM_TABLE,
    FORM_LOOKUP,
    /* These begin with an index into the constant pool. */
    FORM_NEAR_CONSTANT,
    FORM_CONSTANT,
    FORM_CLASS,
    FORM_DIMENSIONS,
    FORM_FIELD,
    FORM_CALL,
    FORM_LONG_CALL,
} Form;

typedef struct {
    const char *name;
    Form form;
    uint8_t pops; /* places on the stack, beside those that a descriptor or the dimensions add */
    uint8_t pushes;
} Opcode;

extern const Opcode opcodes[OPCODE_COUNT];

/* Puts the probes into a class. It gains constants and code, and no member.
 *
 *     ldc_w ID; invokestatic enter; lstore FRAME        at a method's start
 *     lload FRAME; bipush WORD; invokestatic count      at a block's start; or call, leave or caught
 *
 * There is no handler that undoes `enter`. An instrumented frame that catches an exception says where it is by itself,
 * and the agent looks at the real stack when another kind of frame did. */
#pragma once

#include "classfile/plan.h"

/* In this package every class loader must find it, and every module may use it. */
#define PROBES_CLASS "java/lang/SondeProbes"

typedef enum {
    TREATMENT_NONE,
    TREATMENT_ENTRY, /* only `enter` */
    TREATMENT_FULL,
} Treatment;

/* The JVM asks each class loader for the probes' class. A guard answers before any of the loader's own code runs. */
typedef enum {
    GUARD_NONE,
    GUARD_GIVES_CLASS,
    GUARD_RETURNS,
} Guard;

/* The instructions from one anchor to the next keep their distances. There is one after each block's probe. */
typedef struct {
    uint16_t new_offset;
    uint16_t old_offset;
    uint16_t last_offset; /* old, of the block's last instruction */
    int16_t callee_word;
} Anchor;

typedef struct {
    uint32_t id;
    Treatment treatment;
    Guard guard;

    /* The results. */
    Refusal refusal;
    uint32_t code_length;
    uint32_t word_count;
    uint32_t anchor_count;
    Anchor *anchors; /* the caller frees them */
} MethodOrder;

/* There is an order for each method. One that is refused stays as it was. */
Refusal class_rewrite(const ClassFile *file, MethodOrder *orders, Writer *out);

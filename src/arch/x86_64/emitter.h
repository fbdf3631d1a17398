/* Assembles machine code for a known address in a target.
 *
 * Beside the bytes it keeps marks, which say what the program would be doing at each address if the code were not
 * there. They stand in for unwind rules. Use an emitter from one thread. */
#pragma once

#include "arch/code_mark.h"

#include <glib.h>

typedef struct Emitter Emitter;
typedef uint32_t Label;

enum {
    NEAR_JUMP_BYTES = 5,
    SHORT_JUMP_BYTES = 2,
    SHORT_JUMP_REACH = 127
};

Emitter *emitter_new(uint64_t base_addr);
void emitter_free(Emitter *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Emitter, emitter_free)

uint64_t emitter_addr(const Emitter *code);
void emitter_set_origin(Emitter *code, uint64_t origin_addr, bool is_overhead);
/* For an instruction that moved the stack pointer down by `bytes`. Pushes and pops count by themselves. */
void emitter_note_stack(Emitter *code, int32_t bytes);
const GArray *emitter_marks(const Emitter *code);

Label emitter_new_label(Emitter *code);
void emitter_bind(Emitter *code, Label label);
uint64_t emitter_label_addr(const Emitter *code, Label label);

/* The bytes, with labels resolved; NULL if something was out of reach. */
GBytes *emitter_finish(Emitter *code);

void emit_bytes(Emitter *code, const void *bytes, size_t size);
void emit_word(Emitter *code, uint64_t word);
void emit_align(Emitter *code, size_t alignment);
/* A 32-bit displacement to `target_addr`, in an instruction that ends `trailing` bytes after it. */
void emit_displacement(Emitter *code, uint64_t target_addr, size_t trailing);

void emit_jump(Emitter *code, Label label);
void emit_jump_to(Emitter *code, uint64_t target_addr);
void emit_short_jump_to(Emitter *code, uint64_t target_addr);
void emit_call_to(Emitter *code, uint64_t target_addr);
void emit_return(Emitter *code);
void emit_nops(Emitter *code, size_t bytes);

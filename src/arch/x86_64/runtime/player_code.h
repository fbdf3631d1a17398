/* A block's player is the code that replays its records: a row of calls, and a jump to the next record's player.
 * One loop that looked at each record would do the same, but the CPU would guess most of its branches wrong.
 *
 * Each function that is called gets the context, a word, and one or two numbers. A player is named by its distance from
 * a base. */
#pragma once

#include "arch/x86_64/runtime/trace_code.h"

enum {
    MOST_PLAYER_STEP_BYTES = 32
};

/* Plays from the record until one whose player is the stopper. */
typedef void PlayFunction(void *context, const TraceRecord *record, uint64_t base_addr);
void emit_play_function(RawCode *code);
void emit_stopper(RawCode *code);

/* The word is the record's address. */
void emit_player_entry(RawCode *code, void (*enter)(void), uint32_t number);

/* Jumps if that function gave false. Returns where put_distance() is to say how far. */
RawCode emit_player_skip(RawCode *code);

typedef struct {
    void (*function)(void);
    unsigned word;      /* of the record's */
    bool wants_address; /* of that word, rather than the word */
    bool is_in_context; /* the first number is the offset of one */
    uint32_t numbers[2];
} PlayerStep;

void emit_player_step(RawCode *code, const PlayerStep *step);
void emit_player_end(RawCode *code, unsigned words);

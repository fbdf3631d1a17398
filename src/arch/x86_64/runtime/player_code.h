/* A block's player is the code that replays its records: a row of calls, and a jump to the next record's player.
 * One loop that looked at each record would do the same, but the CPU would guess most of its branches wrong.
 *
 * For the same reason a player has a jump of its own for each edge that it knows:
 *
 *     near:  call next_iteration         only at a loop's head
 *     body:  note the block, its stack pointer and its work
 *            call read, call write ...   skipped unless the thread is tracked
 *            if the next record's block is that of edge 0: count the edge, and jump to the block's `near`
 *            the same for edge 1
 *            call leave                  for any other; it may make that edge a known one
 *            jump to the block's `body`
 *
 * Each function that is called gets the context first. */
#pragma once

#include "arch/x86_64/runtime/trace_code.h"

enum {
    MOST_PLAYER_STEP_BYTES = 32,
    REMEMBERED_EDGES = 2,
};

/* Both count words from a base that the play function is given. */
typedef struct {
    uint32_t to;
    uint32_t record;
} KnownEdge;

/* What a record's block starts with. */
typedef struct {
    KnownEdge edges[REMEMBERED_EDGES]; /* that need no more than counting */
    uint64_t near_addr, body_addr;
} Player;

/* Plays from the record, which is that player's, until it comes to the stopper. */
typedef void PlayFunction(void *context, const TraceRecord *record, const Player *player, uint64_t blocks_addr,
                          uint64_t counts_addr);
void emit_play_function(RawCode *code);
void emit_stopper(RawCode *code);

/* Offsets in the context. */
typedef struct {
    int32_t block, sp, work;
} PlayerNotes;

void emit_player_notes(RawCode *code, PlayerNotes notes, uint32_t work);

/* Jumps if the context has false there. Returns where put_distance() is to say how far. */
RawCode emit_player_skip(RawCode *code, int32_t offset);

/* The function gets nothing else. */
void emit_player_call(RawCode *code, void (*function)(void));

/* This one gets a word, and two numbers. */
typedef struct {
    void (*function)(void);
    unsigned word;      /* of the record's */
    bool wants_address; /* of that word, rather than the word */
    bool is_in_context; /* the first number is the offset of one */
    uint32_t numbers[2];
} PlayerStep;

void emit_player_step(RawCode *code, const PlayerStep *step);

/* `leave` gets the next record and its block. */
void emit_player_end(RawCode *code, unsigned words, bool has_known_edges, void (*leave)(void));

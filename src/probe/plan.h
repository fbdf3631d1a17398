/* Where a function is to be patched.
 *
 * A window is a run of instructions that moves to the trampoline and gives way to a jump. Nothing may arrive in the
 * middle of one. There has to be a window at the entry, around each jump back to the entry (which is no new call), and
 * for timing around each exit. Where five bytes aren't to be had, there are three ways out:
 *
 *     hop      a two-byte jump to a pad: five dead bytes nearby, which hold the real jump
 *     host     a window of ten bytes or more, made only so that its second half can be a pad
 *     swallow  a window that takes in a branch target, once every branch to it is in a window too
 *
 * So at -O0, where `.L3: leave; ret` is followed at once by the next function, the exit hops to a host. */
#pragma once

#include "binary/body.h"

typedef struct {
    int first; /* steps of the body */
    int last;
    uint64_t pad_addr; /* 0 if the jump fits in the window */
    int order;         /* patching in this order keeps the program whole after every single write */
} Window;

typedef struct {
    Body *body;
    GArray *windows; /* in their order */
    bool times;
    char *untimed_reason; /* set where timing was asked for and only counting is possible */
} Plan;

/* Takes over the body. */
Plan *plan_new(Body *body, bool timed, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* The bytes that a window leaves dead. */
Range window_room(const Body *body, const Window *window);
bool window_hosts_pad(const Plan *plan, const Window *window);
/* Such a write could be cut in two by sonde's death. */
bool patch_crosses_page(Range patch);

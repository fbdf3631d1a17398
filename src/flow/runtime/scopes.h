/* The calls and loops that a thread is in. timeline.h explains their spans. Only the thread that has the turn uses
 * them. */
#pragma once

#include "flow/runtime/code.h"
#include "flow/runtime/hints.h"

#define TICK ((Stamp)1 << SITE_BITS)
#define NEVER UINT64_MAX

typedef struct {
    Stamp start, end;
    Stamp horizon;    /* the end of the last span that is looked at */
    Stamp filled_end; /* and of the last of those that is not empty, as a loop's is in its first iteration */
} Quiet;

typedef struct {
    OpenLoop open;
    Quiet quiet_below; /* as it was before this was added */
    bool is_tangled;
    bool is_muted;
    ToolLoop *loop; /* NULL for a call */
    uint64_t sp;    /* what lies below belongs to calls that have returned since */
    uint32_t frame;
    int32_t outer;   /* the span of the loop around it, or -1 */
    uint32_t doubts; /* for it and the loops around it */
    SiteId call;
    SiteId noted;                  /* what was last found to depend on the call */
    uint32_t log_start, log_count; /* the starts of its latest iterations */
    Stamp previous_start;          /* of the iteration before this one */
    uint64_t iteration_work;       /* as this one began */
} Span;

typedef struct {
    OpenScope open;
    uint64_t sp; /* where its return address lies */
    ToolRoutine *routine;
    ToolBlock *last;
    ToolLoop *loop;
    Stamp start;
    uint64_t called_work; /* as it was called, before any tail call */
    uint64_t inner_work;  /* of its calls of itself */
    uint64_t inner_critical_work;
    SiteId charged; /* the program's own call that led here */
    SiteId call;
    uint32_t first_span;
    int32_t loop_span;      /* the innermost running loop, here or in a caller, or -1 */
    CodeKind allocator : 8; /* the outermost one is that of its frame */
    bool is_silent;
    bool is_chosen;
    bool was_calling; /* a signal's stand-in keeps these of what it interrupted */
    bool is_stand_in;
    bool has_muted;
} Frame;

struct ToolThread {
    /* What every access needs. */
    Stamp now;
    Quiet quiet;
    Stamp own_quiet_start; /* the later of the quiet stretch's and the turn's */
    Stamp horizon;         /* from there on, every stamp is this thread's and after every span that is looked at */
    uint64_t sp;
    uint32_t access; /* counts them */
    uint32_t span_count;
    Stamp *bounds; /* each span's start and end, after a 0 and before NEVER */
    Span *spans;
    Frame *frame;
    ToolBlock *last; /* newer than the frame's; between replays, one that is no block */
    SiteId charged;  /* the frame's */
    bool is_calling; /* the next block is a callee's first */
    bool is_tracking;
    bool has_paused;
    bool has_turn;
    uint32_t number;
    uint64_t work;
    uint64_t result; /* of the last return */
    uint64_t fs_base;
    Stamp turn_start;

    Frame *frames;
    Stamp *log;
    uint32_t log_capacity;
    uint32_t replays;                     /* in this turn */
    uint64_t arguments[TRACED_ARGUMENTS]; /* of the allocator that it is in */
    Thread *thread;
    ThreadRecord *record;
    const ToolThread *vfork_parent;
};

extern ProcessRecord *process_record __attribute__((visibility("hidden")));

void scopes_begin_thread(ToolThread *me);
void scopes_end_thread(ToolThread *me);

/* Control comes to a block from the frame's last. A return is whatever is no call; it may leave any number of frames.
 * A jump is the same, but quicker where it stays in the function, and there must be a last block. */
void scopes_call(ToolThread *me, const ToolBlock *block, const TraceRecord *record);
void scopes_return(ToolThread *me, const ToolBlock *block, const TraceRecord *record);
void scopes_jump(ToolThread *me, const ToolBlock *block, const TraceRecord *record);

/* For an edge to the head of the loop that it is in. */
void scopes_next_iteration(ToolThread *me);

void scopes_enter_handler(ToolThread *me);
void scopes_leave_handler(ToolThread *me);

/* The call that a frame is making, as the program's source has it. */
static inline SiteId frame_site_of_call(const Frame *frame)
{
    return frame->last && frame->last->has_exit_site ? block_exit_site(frame->last) : frame->charged;
}

/* Nothing below this can be on the thread's stack, in the block that is being replayed. */
static inline uint64_t scopes_stack_floor(const ToolThread *me)
{
    return me->sp - me->last->stack_growth - RED_ZONE_BYTES;
}

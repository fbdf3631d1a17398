/* How the threads' time divides among the hypotheses, as things stand. It makes no system calls. */
#pragma once

#include "search/history.h"
#include "search/tolls.h"

/* A toll, or the part of one that falls to a hypothesis, in the kernel's measure of time. */
typedef struct {
    const Toll *toll;
    double ns;
    double recent_ns;
} Charge;

typedef struct {
    GArray *charges[HYPOTHESIS_COUNT];
    Tally whole; /* without what is idle */
    Tally recent;
    double idle_ns;
    double kernel_ns;             /* where the sampler may not look: a part of the whole, and in no charge */
    const ThreadRow *slow_worker; /* that the rest of its team waits for, or NULL */
} Picture;

/* Unless `counts_idle`, waiting for something to do is set aside. It lasts as long as the tolls. */
Picture picture_take(const Tolls *tolls, bool counts_idle);
void picture_clear(Picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Picture, picture_clear)

/* A part of a program. A field of 0 leaves that open. */
typedef struct {
    FunctionId function;
    ObjectId object;
    int32_t process;
    int32_t thread;
} Selection;

typedef enum {
    BY_FUNCTION,
    BY_OBJECT,
    BY_PROCESS,
    BY_THREAD,
    DIMENSION_COUNT,
} Dimension;

uint32_t selection_get(Selection selection, Dimension dimension);
Selection selection_with(Selection selection, Dimension dimension, uint32_t value);

typedef struct {
    uint32_t value;
    double ns;
} Part;

/* These take an array of Charge. */
Charge charges_add_up(const GArray *charges, Selection selection);
GArray *charges_select(const GArray *charges, Selection selection);
void charges_remove(GArray *charges, Selection selection);

/* Of Part, the greatest first. Those without a value in that dimension are left out. */
GArray *charges_split(const GArray *charges, Selection selection, Dimension dimension);

static inline Part parts_greatest(const GArray *parts)
{
    return parts->len ? g_array_index(parts, Part, 0) : (Part){0};
}

static inline double picture_ns(const Picture *picture, Hypothesis hypothesis)
{
    return charges_add_up(picture->charges[hypothesis], (Selection){0}).ns;
}

/* Both searches, and all the evidence that they go by. It makes no system calls, so it can follow a run as it goes, or
 * work through a saved profile. Use it from one thread. */
#pragma once

#include "search/search.h"
#include "search/wait_search.h"
#include "session/catalog.h"

/* The samples of one scope. */
typedef struct {
    Evidence *evidence; /* only those of CPU time */
    Tolls tolls;
} Pile;

typedef struct {
    Catalog *catalog;
    Draft *draft;
    bool is_confined; /* to some calls, in which no wait is idle */
    Pile searched;
    Pile compared;
    Search *search;
    WaitSearch *waits;
    Picture picture;
    GArray *places;
    uint64_t samples_searched;
    int64_t next_picture_ns;
} Inquiry;

/* `hints` may be NULL. */
Inquiry *inquiry_new(Catalog *catalog, Strategy strategy, bool is_confined, HintSource *hints, void *hint_data);
void inquiry_free(Inquiry *inquiry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inquiry, inquiry_free)

void inquiry_add(Inquiry *inquiry, const SampleRow *sample, int64_t grain_ns);
void inquiry_step(Inquiry *inquiry, int64_t now_ns);
void inquiry_finish(Inquiry *inquiry, int64_t now_ns);

/* The share of the threads' time that is CPU time. */
double inquiry_cpu_share(const Inquiry *inquiry);

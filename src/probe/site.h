/* The probes that are in one process, and the way from there to those that are wanted. Use it from one thread. */
#pragma once

#include "probe/family.h"

typedef struct {
    Process *process;
    Family *family;       /* NULL until the first probe goes in */
    GPtrArray *arenas;    /* those of the family's that this member has */
    GHashTable *written;  /* each Fitting whose trampoline it has */
    GHashTable *inserted; /* and whose patches */
    GHashTable *refused;  /* each Probe that it can't have */
    char *refusal;        /* why it can't have any */
    int loader_gates;     /* that are in: with one, its loader waits for sonde before it runs new code */
    bool is_borrowed;     /* it runs in its parent's memory, as after vfork */
    bool is_from_start;   /* sonde has known its code since before any of it ran */
    int64_t opened_ns;
    int64_t next_map_ns;
    uint64_t map_digest;
} Site;

Site *site_new(Process *process);
void site_free(Site *site);

/* For a forked child: finds out what it has inherited. */
void site_adopt(Site *site, Family *family);

/* Returns whether it has changed. */
bool site_refresh_map(Site *site);

/* By the map as last read. */
bool site_needs_change(Site *site, const GPtrArray *probes);
/* A probe that can't go in is marked as refused, which is no error. One that goes in when `is_late` has missed calls.
 */
bool site_change(Site *site, const GPtrArray *probes, Hold *hold, bool is_late, GError **error);

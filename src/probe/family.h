/* The memory that sonde has given one program image, which its forked children inherit: the region that probes count
 * in, and the arenas that hold their trampolines. It stays until sonde leaves; see remains.h.
 *
 * An address means the same in every member. So a child that was forked at an unknown moment can be taken over by
 * looking at which of these things it has. Use it from one thread. */
#pragma once

#include "probe/counters.h"
#include "probe/doorbell.h"
#include "probe/trampoline.h"
#include "target/hold.h"

typedef struct {
    Range addrs;
    uint64_t free_addr;
    ProbeRuntime runtime;
    GBytes *runtime_code;
    GArray *runtime_marks;
} Arena;

/* A probe's trampoline for one place in memory. */
typedef struct {
    Probe *probe;
    uint64_t bias;
    const Arena *arena;
    Trampoline *trampoline;
    uint64_t record_addr;
} Fitting;

typedef struct {
    Region *region; /* as mapped in sonde */
    uint64_t region_addr;
    uint64_t table_addr;
    Counters *counters;
    Doorbell *doorbell;
    GPtrArray *arenas;
    GHashTable *fittings;        /* from each Probe to an array */
    pid_t slot_pids[SLOT_COUNT]; /* where they have been looked up */
    unsigned members;            /* that are known */
    int64_t deserted_ns;         /* since when it has had none */
} Family;

Family *family_found(Hold *hold, GError **error);
void family_free(Family *family);

bool family_includes(const Family *family, const Process *process);

/* Notes which slots the member's threads have claimed. */
void family_note_slots(Family *family, const Process *member);

/* Maps a new arena in the held process, within a jump's reach of the addresses. */
Arena *family_add_arena(Family *family, Hold *hold, Range near, GError **error);
bool arena_is_in(const Arena *arena, const Process *process);
bool arena_reaches(const Arena *arena, Range addrs);

/* NULL if the trampoline doesn't fit in the arena. It is not yet written to any process. */
Fitting *family_add_fitting(Family *family, Arena *arena, Probe *probe, uint64_t bias);
/* Writes its code, and the record of its patches, but not those. */
bool fitting_write(const Fitting *fitting, const Process *process, GError **error);

/* Never NULL. */
const GPtrArray *family_fittings(Family *family, const Probe *probe);

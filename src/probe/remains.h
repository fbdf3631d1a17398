/* What a sonde has put into a process, and taking all of it out again.
 *
 * It goes by what the process itself holds: the region has a name in the map, each arena starts with a label, and each
 * trampoline is followed by a record of its patches. So the same steps serve at a detach, for a child that was forked
 * unseen, and after another sonde's death. The process could have written any of this, so it is trusted with nothing
 * but that process. A later release must still read these layouts. */
#pragma once

#include "probe/trampoline.h"
#include "target/target.h"

enum {
    ARENA_BYTES = 1 << 20, /* and each starts at a multiple of that */
    RECORD_ALIGNMENT = 8,
};

/* What an arena starts with. */
void remains_emit_arena_label(Emitter *code, uint64_t region_addr);

/* Write it into the arena, aligned, before any of the patches go in. */
GBytes *remains_record_of(const Trampoline *trampoline);

/* Fails if a process holds the probes of a sonde that is alive, in whichever namespace. */
bool remains_check_abandoned(const Target *target, GError **error);

/* Called for each process that had any: with NULL if it is now as it was before, or else with the reason. */
typedef void RemainsListener(const Process *process, const char *failure, void *data);

/* Cleans every process, except of what a live sonde's probes still need. It may take a few pauses each. */
void remains_remove(Target *target, RemainsListener *listener, void *data);

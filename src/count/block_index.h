/* Gives the draft its blocks, and says which of them each counter in the store stands for.
 *
 * The translator's blocks overlap where a jump lands inside one, and each process has its own. Here they are cut
 * wherever another starts or ends, so that the draft has each instruction in one block. */
#pragma once

#include "profile/counts.h"
#include "session/catalog.h"
#include "translate/atlas.h"

typedef struct {
    uint32_t first; /* in `block_ids` */
    uint16_t count;
    bool has_callee; /* in the next slot */
    int32_t last_offset;
} SlotMeaning;

typedef struct {
    FunctionId function; /* 0 for a region that is not known */
    uint32_t first_slot; /* in `slots` */
    uint32_t slot_count;
} RegionMeaning;

typedef struct {
    RegionMeaning *regions;
    uint32_t region_count;
    SlotMeaning *slots;
    GArray *block_ids;
    BlockId highest_id;
} BlockIndex;

BlockIndex block_index_build(Catalog *catalog, const Atlas *atlas);
void block_index_clear(BlockIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockIndex, block_index_clear)

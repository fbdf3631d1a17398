/* What a store holds, summed up by service. It borrows the text of the sightings that it is made from. */
#pragma once

#include "fleet/collector/store.h"

typedef struct {
    const char *name;
    uint64_t devices;
    int64_t last_start_ns;
    uint64_t last_device; /* that was counted */
} Presence;

/* Each tree leads from a name to its Presence. */
typedef struct {
    Presence whole;
    GTree *versions;
    GTree *labels; /* as KEY=VALUE */
} ServiceInventory;

/* From each service's name to its ServiceInventory. It reorders the sightings. */
GTree *inventory_new(GArray *sightings);

/* Pointers at the tree's Presence, the most recently seen first. */
GPtrArray *presences_by_recency(GTree *presences);

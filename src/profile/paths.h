/* Stacks as lists of places, into a draft's contexts and out of them. */
#pragma once

#include "profile/place.h"

/* Finds or adds the contexts of a stack, root first, and writes each to `contexts`. Returns the last. */
ContextId path_add(Draft *draft, int32_t process, int32_t thread, const Place *places, size_t depth,
                   ContextId *contexts);

/* Fills the array with the Place of each frame, root first. `offset` is that of the innermost. */
void path_list(const Draft *draft, ContextId context, int32_t offset, GArray *places);

/* Gives every frame of every sample and holder the place that the function returns for it. */
typedef Place PlaceMap(Place place, void *data);
void paths_rewrite(Draft *draft, PlaceMap *map, void *data);

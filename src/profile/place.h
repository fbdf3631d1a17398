/* An instruction, as a profile knows it. */
#pragma once

#include "base/keys.h"
#include "profile/draft.h"

typedef struct {
    FunctionId function;
    int32_t offset; /* from its entry; negative in a cold part that lies before it */
} Place;

typedef bool FunctionTest(FunctionId function, void *data);

/* For tables that use pair_hash(). */
static inline void *place_to_key(Place place)
{
    return pair_key(place.function, (uint32_t)place.offset);
}

static inline Place place_from_key(const void *key)
{
    return (Place){(FunctionId)((uintptr_t)key >> 32), (int32_t)(uintptr_t)key};
}

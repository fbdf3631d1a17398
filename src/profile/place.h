/* An instruction, as a profile knows it. */
#pragma once

#include "profile/draft.h"

typedef struct {
    FunctionId function;
    int32_t offset; /* from its entry; negative in a cold part that lies before it */
} Place;

typedef bool FunctionTest(FunctionId function, void *data);

/* For hash tables with direct keys. */
static inline void *place_to_key(Place place)
{
    return (void *)((uintptr_t)place.function << 32 | (uint32_t)place.offset);
}

static inline Place place_from_key(const void *key)
{
    return (Place){(FunctionId)((uintptr_t)key >> 32), (int32_t)(uintptr_t)key};
}

static inline guint place_key_hash(const void *key)
{
    Place place = place_from_key(key);
    return place.function * 7919 + (guint)place.offset;
}

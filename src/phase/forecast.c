#include "phase/forecast.h"

#include "base/keys.h"

#include <stdbool.h>

enum {
    MOST_VOTES = 3
};

static unsigned slot_of(uint32_t phase, uint32_t run_length)
{
    return pair_hash(pair_key(phase, run_length)) % FORECAST_SLOTS;
}

void forecast_learn(Forecast *forecast, uint32_t phase, uint32_t run_length, uint32_t next)
{
    struct ForecastEntry *entry = &forecast->entries[slot_of(phase, run_length)];
    bool is_known = entry->votes > 0 && entry->phase == phase && entry->run_length == run_length;
    if (is_known && entry->next == next)
        entry->votes = MIN(entry->votes + 1, MOST_VOTES);
    else if (is_known)
        entry->votes--;
    else if (next != phase)
        *entry = (struct ForecastEntry){phase, run_length, next, 1};
}

uint32_t forecast_next(const Forecast *forecast, uint32_t phase, uint32_t run_length)
{
    const struct ForecastEntry *entry = &forecast->entries[slot_of(phase, run_length)];
    return entry->votes > 0 && entry->phase == phase && entry->run_length == run_length ? entry->next : phase;
}

/* Predicts a program's next phase from the current one and how long that has run. It makes no system calls. */
#pragma once

#include <stdint.h>

enum {
    FORECAST_SLOTS = 512
};

/* Phases go by any numbers but 0. It starts out zeroed, and forgets what it has no room for. */
typedef struct {
    struct ForecastEntry {
        uint32_t phase, run_length;
        uint32_t next;
        uint32_t votes;
    } entries[FORECAST_SLOTS];
} Forecast;

/* `next` came after `run_length` intervals in a row of `phase`, and may be that phase again. */
void forecast_learn(Forecast *forecast, uint32_t phase, uint32_t run_length, uint32_t next);

/* The same phase, unless such runs have lately ended here. */
uint32_t forecast_next(const Forecast *forecast, uint32_t phase, uint32_t run_length);

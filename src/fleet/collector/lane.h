/* A queue of requests, and threads that serve them, each with a connection to the store. Work of one kind has a lane of
 * its own, so that it can't hold up the others. */
#pragma once

#include "fleet/collector/http/exchange.h"
#include "fleet/collector/store.h"

typedef struct Lane Lane;

/* It answers the exchange. `arrived_ns` is on the monotonic clock. */
typedef void LaneServe(Store *store, Exchange *exchange, int64_t arrived_ns, void *data);

Lane *lane_new(const StoreOptions *store, unsigned threads, int most_waiting, LaneServe *serve, void *data,
               GError **error);

/* Answers at once if too many wait. */
void lane_submit(Lane *lane, Exchange *exchange);

/* Cuts short what is under way, and refuses the rest. */
void lane_abort(Lane *lane);
void lane_free(Lane *lane);

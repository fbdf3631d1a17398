/* Limits the requests a second of each client's address, in constant memory. Any thread may call it. */
#pragma once

#include "fleet/collector/http/address.h"

typedef struct RateLimit RateLimit;

RateLimit *rate_limit_new(uint64_t most_per_s);
void rate_limit_free(RateLimit *limit);

bool rate_limit_admits(RateLimit *limit, const Address *client, int64_t now_ns);

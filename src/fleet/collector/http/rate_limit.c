#include "fleet/collector/http/rate_limit.h"

#include "base/clock.h"

#define BURST_NS (10 * SECONDS)

enum {
    SLOT_BITS = 16
};

/* Addresses that share a slot share its allowance. The multiplier is random, so that nobody can choose whose. */
struct RateLimit {
    GMutex lock;
    int64_t request_ns;
    uint64_t multiplier;
    int64_t spent_until_ns[1 << SLOT_BITS];
};

RateLimit *rate_limit_new(uint64_t most_per_s)
{
    RateLimit *limit = g_new0(RateLimit, 1);
    limit->request_ns = SECONDS / (int64_t)most_per_s;
    limit->multiplier = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    return limit;
}

void rate_limit_free(RateLimit *limit)
{
    g_mutex_clear(&limit->lock);
    g_free(limit);
}

/* One client commonly has a whole /64 of IPv6. */
static uint64_t network_of(const Address *client)
{
    if (client->any.sa_family == AF_INET)
        return client->v4.sin_addr.s_addr;
    const uint32_t *words = client->v6.sin6_addr.s6_addr32;
    return IN6_IS_ADDR_V4MAPPED(&client->v6.sin6_addr) ? words[3] : (uint64_t)words[0] << 32 | words[1];
}

bool rate_limit_admits(RateLimit *limit, const Address *client, int64_t now_ns)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&limit->lock);
    int64_t *spent_until_ns = &limit->spent_until_ns[network_of(client) * limit->multiplier >> (64 - SLOT_BITS)];
    int64_t next_ns = MAX(*spent_until_ns, now_ns) + limit->request_ns;
    if (next_ns > now_ns + BURST_NS)
        return false;
    *spent_until_ns = next_ns;
    return true;
}

/* Who may do what: tokens, and the defence of a collector without them against the web pages that its user visits. */
#pragma once

#include "fleet/collector/http/exchange.h"

typedef enum {
    RIGHT_NONE,
    RIGHT_SEND,
    RIGHT_READ,
} Right;

typedef struct {
    const char *send, *read; /* both or neither */
} Tokens;

/* Refuses weak tokens, and an address that others can reach unless there are both. */
bool tokens_check(const Tokens *tokens, const Address *address, GError **error);

/* If not, it has answered. */
bool access_admits(const Tokens *tokens, Right needed, Exchange *exchange);

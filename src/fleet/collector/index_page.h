/* The page at /, which lists what the store holds and leads to its profiles. It has no script. */
#pragma once

#include "fleet/collector/http/exchange.h"
#include "fleet/collector/store.h"

/* It answers unless it fails. */
bool index_page_serve(Store *store, Exchange *exchange, GError **error);

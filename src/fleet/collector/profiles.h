/* Serves the merged profile that a request selects. */
#pragma once

#include "fleet/collector/debug_files.h"
#include "fleet/collector/http/exchange.h"

#define PROFILE_PATH "/v1/profile" /* and the format's ending */

/* It answers unless it fails. */
bool profile_serve(DebugCache *cache, Store *store, Exchange *exchange, GError **error);

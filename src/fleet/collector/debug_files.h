/* Debug files and unstripped binaries, by build id: taking them in, and naming functions from them. */
#pragma once

#include "fleet/collector/store.h"

/* `build_id` is what the sender says it is, or empty. The file's own is put in `file`. */
bool debug_file_put(Store *store, const char *build_id, const GByteArray *bytes, DebugFile *file, GError **error);

/* Keeps the files that were used lately open. Any thread may use it. */
typedef struct DebugCache DebugCache;

DebugCache *debug_cache_new(void);
void debug_cache_free(DebugCache *cache);

/* Adds names and lines to the draft that was rebuilt from the digest. */
bool debug_cache_symbolize(DebugCache *cache, Store *store, const Digest *digest, Draft *draft, GError **error);

/* Puts what all JVMs have left in the store into the draft. They may have been killed, or may still run. */
#pragma once

#include "session/catalog.h"

typedef void ThreadListener(int32_t process, int32_t thread, void *data);

/* Call it last: it adds functions that the catalog doesn't know. Returns the number of JVMs that were counted. */
unsigned jvm_harvest(Catalog *catalog, ThreadListener *listener, void *data);

/* So far, for a progress line. */
uint64_t jvm_context_count(void);

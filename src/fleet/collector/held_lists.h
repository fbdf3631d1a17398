/* Answers devices' questions for the held phases, from a brief cache. */
#pragma once

#include "fleet/collector/http/exchange.h"
#include "fleet/collector/store.h"

typedef struct HeldLists HeldLists;

HeldLists *held_lists_new(void);
void held_lists_free(HeldLists *lists);

/* From any thread: details of this service and version have been stored, and are about to be acknowledged. */
void held_lists_note_change(HeldLists *lists, const Source *source);

/* From one thread. It answers unless it fails. */
bool held_lists_serve(HeldLists *lists, Store *store, Exchange *exchange, int64_t arrived_ns, GError **error);

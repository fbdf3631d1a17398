/* Gives each function that a run meets its row in the draft, and at the end its source lines.
 * It borrows the draft and the modules. Use it from one thread. */
#pragma once

#include "binary/source.h"
#include "profile/draft.h"
#include "profile/place.h"
#include "target/stack_walk.h"

typedef struct Catalog Catalog;

/* What stands in a stack where no function can. */
typedef enum {
    STAND_IN_TRUNCATED, /* the callers that could not be found */
    STAND_IN_UNKNOWN,   /* code outside any function */
    STAND_IN_KERNEL,    /* making or ending a process, when it has no stack */
    STAND_IN_COUNT,
} StandIn;

Catalog *catalog_new(Draft *draft);
void catalog_free(Catalog *catalog);

ModuleId catalog_module_id(Catalog *catalog, const Module *module);
FunctionId catalog_function_id(Catalog *catalog, const Function *function);
FunctionId catalog_stand_in(Catalog *catalog, StandIn which);
bool catalog_is_stand_in(const Catalog *catalog, FunctionId id, StandIn which);
/* The instruction that the frame is in: for a return address, the call before it. */
Place catalog_place(Catalog *catalog, const Frame *frame);

/* NULL for a stand-in. */
const Function *catalog_function(const Catalog *catalog, FunctionId id);
const char *catalog_name(const Catalog *catalog, FunctionId id);

/* Asks for the source lines of an instruction, to be found by catalog_add_sources(). */
void catalog_want_lines(Catalog *catalog, Place place);
/* Reading debug information takes long, so call this once the target has gone. */
void catalog_add_sources(Catalog *catalog);
size_t catalog_source_frames(const Catalog *catalog, Place place, SourceFrame *frames, size_t capacity);

/* Gives each function that a run meets its row in the draft, and at the end its source lines.
 * It borrows the draft and the modules. Use it from one thread. */
#pragma once

#include "binary/source.h"
#include "profile/draft.h"
#include "profile/place.h"
#include "target/stack_walk.h"

typedef struct Catalog Catalog;

enum {
    MAX_INLINED_FRAMES = 32
};

/* What stands in a stack where no function can. */
typedef enum {
    STAND_IN_TRUNCATED, /* the callers that could not be found */
    STAND_IN_UNKNOWN,   /* code outside any function */
    STAND_IN_KERNEL,    /* its time where there is no stack, or where perf may not look */
    STAND_IN_UNSAMPLED, /* time that the kernel counted, and in which no stack was seen */
    STAND_IN_FOLDED,    /* the callers of what was counted past the limit on contexts */
    STAND_IN_COUNT,
} StandIn;

/* Whether its time counts as that of the program's function which called it: libc and the like. */
bool function_is_system(const Function *function);
bool module_is_system(const Module *module);

/* Of the instruction that a frame of this function is in: for a return address, the call before it. */
int32_t frame_offset(const Frame *frame, const Function *function);

const char *stand_in_name(StandIn which);
#define GENERATED_MODULE "[jit]"

/* The draft may hold functions already, whose binaries are then not at hand. */
Catalog *catalog_new(Draft *draft);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

Draft *catalog_draft(const Catalog *catalog);

ModuleId catalog_module_id(Catalog *catalog, const Module *module);
FunctionId catalog_function_id(Catalog *catalog, const Function *function);
FunctionId catalog_generated_function_id(Catalog *catalog, const char *name);
/* For all of a module's code that no function bounds. Its offsets are module addresses. */
FunctionId catalog_unbounded_code_id(Catalog *catalog, const Module *module);
FunctionId catalog_stand_in(Catalog *catalog, StandIn which);
bool catalog_is_stand_in(const Catalog *catalog, FunctionId id, StandIn which);
/* The instruction that the frame is in: for a return address, the call before it. */
Place catalog_place(Catalog *catalog, const Frame *frame);

/* NULL for a stand-in, for generated code, and where the binary is not at hand. */
const Function *catalog_function(const Catalog *catalog, FunctionId id);
const char *catalog_name(const Catalog *catalog, FunctionId id);

/* Whether it goes by a name, rather than by its address. */
bool catalog_has_name(const Catalog *catalog, FunctionId id);

/* Asks for the source lines of an instruction, to be found by catalog_add_sources(). */
void catalog_want_lines(Catalog *catalog, Place place);
/* Finds the lines of the draft's blocks. Call it once they are all there. */
void catalog_add_block_lines(Catalog *catalog);
/* Reading debug information takes long, so call this once the target has gone. */
void catalog_add_sources(Catalog *catalog);
size_t catalog_source_frames(const Catalog *catalog, Place place, SourceFrame *frames, size_t capacity);
void catalog_add_locations(const Catalog *catalog, Place place, const SourceFrame *frames, size_t count);

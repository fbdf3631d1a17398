/* Names the frames that lie in generated code, from JIT map files.
 *
 * Some compilers write their map late, or only at their end. So an address that has no name yet goes into the draft as
 * an offset into [unknown], and is looked up once more when the run is over. Use it from one thread. */
#pragma once

#include "session/catalog.h"
#include "target/target.h"

typedef struct Generated Generated;

Generated *generated_new(Target *target, Catalog *catalog);
void generated_free(Generated *generated);

Place generated_place(Generated *generated, pid_t pid, const Frame *frame);

/* Rewrites the draft's stacks. Returns how many frames got a name that they had lacked. */
uint64_t generated_finish(Generated *generated);

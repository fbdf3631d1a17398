/* Moves a method's stack map frames, and adds the probes' local to each.
 *
 * That local comes after all of the method's own, so none of those changes its number: messages of
 * NullPointerException and debuggers show the numbers. A frame that adds or drops locals at the end of the list can't
 * say that, so it is written in full. */
#pragma once

#include "classfile/layout.h"
#include "classfile/pool.h"

/* Both are the body of a StackMapTable. `frames` is empty for a method without one. False if they are malformed. */
bool frames_rewrite(Pool *pool, const Layout *layout, Reader frames, Writer *out);

/* Links a tool's runtime with Zydis, into the bytes that every translated process maps at IMAGE_ADDR.
 * The runtime needs no loader and no libc there, so it works the same in a static program or under any libc. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* `runtime` is a shared object. `image` has IMAGE_BYTES of zeros. */
bool image_link(GBytes *runtime, uint8_t *image, uint64_t *entry_addr, GError **error);

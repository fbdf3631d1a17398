/* Made-up digests for the tests of the fleet, and a way to compare them that doesn't go by keys. */
#pragma once

#include "fleet/wire.h"

#define TEST_PHASE UINT64_C(0x1122334455667788)

extern const Source test_source;

/* Three usages, the first of TEST_PHASE with `cpu_ns`, and about so many stacks in two of the phases. */
Digest *random_digest(unsigned seed, unsigned stacks, int64_t cpu_ns);

/* A line for each sum, sorted, with its stack spelt out from the rows of `names`. */
char *describe_digest(const Digest *digest, const Digest *names);

/* Adds the modules, functions and frames of a decoded batch, as a store would. */
void keep_rows(Digest *store, const Digest *part);

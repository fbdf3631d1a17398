/* What `watch` knows of a stretch of time, or a collector of many: how long each phase ran, and the stacks that were
 * sampled in it. Everything has a key that follows from its content, so digests from any machines add up.
 *
 * A digest copies every string. Its arrays are for reading, and in each a row comes after those that it refers to.
 * Use it from one thread at a time. */
#pragma once

#include "digest/signature.h"

#include <glib.h>

typedef uint64_t Key; /* 0 means none */

/* The baseline policies know no phases. What they sample stands for the CPU time of its own batch alone, whereas a
 * phase's details stand for that phase whenever and wherever it ran. */
#define NO_PHASE ((Key)0)

typedef struct {
    Key key; /* by the build id; without one, by the path */
    const char *path;
    const char *build_id; /* in hex, or NULL */
} DigestModule;

typedef struct {
    Key key;    /* by module and entry; where the entry is 0, as in generated code, by module and name */
    Key module; /* none for a stand-in such as [kernel] */
    uint64_t entry_addr;
    const char *name; /* NULL where the device had no symbol */
    bool is_system;
} DigestFunction;

/* A stack goes by the key of its innermost frame. */
typedef struct {
    Key key;
    Key caller; /* none for the outermost */
    Key function;
    int32_t offset; /* of the call or the sampled instruction; 0 where lines are not wanted */
} DigestFrame;

/* The rows below are sums: adding one whose first group of fields is there already adds up the rest. */

typedef struct {
    Key phase; /* random, from the device that first met it */

    Key family; /* not summed: a phase that drifted goes on under a new key, and this is its first */
    uint64_t intervals;
    uint64_t intervals_profiled;
    int64_t cpu_ns;
    Signature signature; /* of the sparse samples; empty for NO_PHASE */
} DigestUsage;

enum {
    DENSE_BUCKETS = SIGNATURE_BUCKETS,
    DETAIL_BUCKETS = 2 * SIGNATURE_BUCKETS,
};

typedef struct {
    Key phase;
    Key stack;
    uint32_t bucket; /* of the signature, in which the stack falls; plus DENSE_BUCKETS for dense samples */

    uint64_t samples;
    int64_t weight_ns; /* for NO_PHASE these add up to its CPU time */
} DigestDetail;

typedef struct {
    Key phase;
    Key function;

    uint64_t calls;
    int64_t cpu_ns; /* that the program used while they were counted */
} DigestCalls;

typedef struct {
    GArray *modules;   /* DigestModule */
    GArray *functions; /* DigestFunction */
    GArray *frames;    /* DigestFrame */
    GArray *usages;    /* DigestUsage */
    GArray *details;   /* DigestDetail */
    GArray *calls;     /* DigestCalls */
    struct DigestIndex *index;
} Digest;

Digest *digest_new(void);
void digest_free(Digest *digest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digest, digest_free)

Key digest_module_key(const DigestModule *module);
Key digest_function_key(const DigestFunction *function);

/* Mixes a number into a key. */
Key key_with_number(Key key, uint64_t number);

/* These three work the key out, whatever the row has for one, and return it. A name fills in for a missing one. */
Key digest_add_module(Digest *digest, DigestModule module);
Key digest_add_function(Digest *digest, DigestFunction function);
Key digest_add_frame(Digest *digest, DigestFrame frame);

void digest_add_usage(Digest *digest, const DigestUsage *usage);
void digest_add_detail(Digest *digest, const DigestDetail *detail);
void digest_add_calls(Digest *digest, const DigestCalls *calls);

/* NULL if it is not there. A pointer holds until the next addition. */
const DigestModule *digest_module(const Digest *digest, Key key);
const DigestFunction *digest_function(const Digest *digest, Key key);
const DigestFrame *digest_frame(const Digest *digest, Key key);
const DigestUsage *digest_usage(const Digest *digest, Key phase);

/* Copies a function or a stack from another digest, with all that it refers to, as far as that one has it. */
void digest_copy_function(Digest *digest, const Digest *from, Key function);
void digest_copy_stack(Digest *digest, const Digest *from, Key stack);

/* Copies a detail with its stack. Past `most_frames`, a new stack is cut down to its innermost function under
 * [folded]. */
void digest_copy_detail(Digest *digest, const Digest *from, DigestDetail detail, size_t most_frames);

/* Adds the other's sums, and what they refer to. */
void digest_merge(Digest *digest, const Digest *part);
void digest_merge_within(Digest *digest, const Digest *part, size_t most_frames);

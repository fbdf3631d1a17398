/* What JVMs leave in the store: each class as it came, and a context tree for each thread.
 *
 * A context is a header and the words that its method's plan asks for. A callee word holds the method and the edge that
 * were first seen at that site, and the site's other edges follow that one. Probes.java reads and writes the same
 * records, so their layout is checked below. */
#pragma once

#include "classfile/rewrite.h"
#include "translate/store.h"

#define AGENT_FILE "libsonde_jvm.so"
#define STORE_OPTION "store="
#define HOST_COMMAND "host-agent"

/* A package or a class, by its internal name. */
typedef struct {
    StoreRef next;
    bool includes;
    bool has_matched;
    char name[];
} Filter;

typedef struct {
    uint64_t max_contexts;
    StoreRef machines;
    StoreRef filters;
    bool has_reached_limit;
    bool has_filled_store;
    uint64_t context_count __attribute__((aligned(64)));
} JvmHeader;

_Static_assert(sizeof(JvmHeader) <= sizeof STORE_HEADER->agents, "it lies in the store's header");
#define JVM_HEADER ((JvmHeader *)STORE_HEADER->agents)

enum {
    JVM_NAME_BYTES = 128
};

typedef struct {
    StoreRef next;
    int32_t process;
    StoreRef classes;
    StoreRef threads;
    StoreRef cuts;
    bool is_counting;
    bool has_virtual_threads;
    char name[JVM_NAME_BYTES];
} Machine;

/* An instruction that has thrown, in some context. */
typedef struct {
    StoreRef next;
    StoreRef method;
    uint16_t offset;
} Cut;

enum {
    METHOD_CONSTRUCTS = 1 << 0,
    METHOD_IS_UPCALL = 1 << 1,        /* the JVM calls it for an instruction that does not name it */
    METHOD_IS_HIDDEN = 1 << 2,        /* with all that it calls */
    METHOD_IS_BOOT = 1 << 3,          /* of the boot loader */
    METHOD_SCHEDULES = 1 << 4,        /* virtual threads */
    METHOD_RUNS_TASK = 1 << 5,        /* of a virtual thread */
    METHOD_IS_ALWAYS_SOUGHT = 1 << 6, /* an upcall that sites name too */
};

/* A reference to it is the id that its `enter` probe passes. */
typedef struct {
    StoreRef class;
    uint16_t index;
    uint8_t refusal;
    uint8_t flags;

    /* For the agent alone. */
    uint64_t identity;
    uint32_t call_key;
    uint16_t code_length;
    uint16_t word_count;
    uint32_t anchor_count;
    Anchor *anchors;
    uint32_t *expected_keys; /* by callee word */
} MethodRecord;

/* The class's bytes follow its methods, then its name, and then the name of its module or jar. */
typedef struct {
    StoreRef next;
    uint32_t size;
    uint32_t name_bytes;
    uint32_t origin_bytes;
    uint16_t method_count;
    uint8_t refusal;
    bool is_excluded;
    bool is_boot;
    MethodRecord methods[];
} ClassRecord;

static inline uint8_t *class_record_bytes(const ClassRecord *record)
{
    return (uint8_t *)(record->methods + record->method_count);
}

/* Where a call comes from. */
typedef struct {
    StoreRef words; /* of the caller's context */
    int32_t word;   /* the site's callee word, or NO_WORD */
} Origin;

typedef struct {
    StoreRef edge;
    StoreRef method;
} __attribute__((aligned(8))) CalleeWord;

enum {
    EDGE_IS_STRAY = 1 << 0,    /* it is in its caller's list and in no callee word, so each of its calls is looked at */
    EDGE_IS_INDIRECT = 1 << 1, /* a stray, through frames that have no probes */
    EDGE_THROWS = 1 << 2,      /* a stray: the JVM made an exception for the instruction */
};

typedef struct {
    Origin origin;
    uint64_t count;
    StoreRef method;
    StoreRef callee; /* its words */
    StoreRef next;   /* of the same site, or the same list of strays */
    uint16_t offset; /* of a stray's instruction */
    uint16_t flags;
} JvmEdge;

/* One that leads to an ancestor, or past the limit. */
typedef struct {
    JvmEdge edge;
    StoreRef next;
} FoldedEdge;

enum {
    CONTEXT_IS_HIDDEN = 1 << 0,
    CONTEXT_SCHEDULES = 1 << 1,
    CONTEXT_IS_PAST_LIMIT = 1 << 2,
    CONTEXT_IS_BASE = 1 << 3, /* the caller of a thread's roots, which is no context itself */
};

typedef struct {
    JvmEdge entry; /* its method is none in a base, and in the [folded] root */
    StoreRef next;
    StoreRef strays;
    uint32_t serial; /* in its tree, from 0 */
    uint32_t flags;
    CalleeWord tree; /* the word at NO_WORD: `edge` is its JvmTree, and no method matches */
    uint64_t words[];
} JvmContext;

typedef struct {
    Origin origin; /* of the call that its thread makes next */
    StoreRef next;
    int32_t thread;
    uint32_t context_count;
    StoreRef first_context;
    StoreRef folded_edges;
} JvmTree;

_Static_assert(STORE_ADDR == 0x2a0880000000 && offsetof(JvmEdge, count) == 8 && offsetof(JvmEdge, method) == 16 &&
                   offsetof(JvmEdge, callee) == 20 && offsetof(JvmContext, tree) + 8 == offsetof(JvmContext, words),
               "as Probes.java has them");

static inline JvmContext *context_of_words(StoreRef words)
{
    return (JvmContext *)store_pointer(words) - 1;
}

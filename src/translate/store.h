/* The memory that sonde shares with every translated process, and where the translator lies in each.
 *
 * The store is one sparse file, mapped at the same address everywhere. Whatever is in it outlives its process, which is
 * how a crashed or killed program still gives a profile. Nothing in it is locked, since any holder could be killed, and
 * nothing is freed. A program can scribble on it, so sonde checks all that it reads there. */
#pragma once

#include "base/kernel.h"

#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STORE_NAME "sonde-translator"
#define GIGABYTES (UINT64_C(1) << 30)
#define HUGE_PAGE_BYTES (UINT64_C(2) << 20)

/* Far from where the kernel, Go and AddressSanitizer put things. The image and the cache are within a jump's reach. */
#define IMAGE_ADDR UINT64_C(0x2a0000000000)
#define IMAGE_BYTES (UINT64_C(4) << 20)
#define CACHE_ADDR (IMAGE_ADDR + IMAGE_BYTES)
#define CACHE_END (IMAGE_ADDR + 2 * GIGABYTES)
#define TOOL_CODE_ADDR (CACHE_END - GIGABYTES / 4) /* from there on, what a tool generates for its own use */
#define HEAP_ADDR CACHE_END
#define HEAP_BYTES (32 * GIGABYTES)
#define STORE_ADDR (HEAP_ADDR + HEAP_BYTES)
#define STORE_BYTES (32 * GIGABYTES)
#define THREAD_AREAS_ADDR (STORE_ADDR + STORE_BYTES)

/* A pointer into the store, in half the room. 0 is none. */
typedef uint32_t StoreRef;

enum {
    REF_UNIT = 8
};

static inline void *store_pointer(StoreRef ref)
{
    return (void *)(STORE_ADDR + (uint64_t)ref * REF_UNIT);
}

static inline StoreRef store_ref(const void *pointer)
{
    return (StoreRef)(((uintptr_t)pointer - STORE_ADDR) / REF_UNIT);
}

/* Adds to a list that any process may add to. */
static inline void store_push(StoreRef *head, StoreRef *next, const void *item)
{
    *next = __atomic_load_n(head, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(head, next, store_ref(item), true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
}

enum {
    TOOL_HEADER_WORDS = 16
};

typedef struct {
    uint64_t used_bytes;
    uint32_t doorbell; /* a futex, raised after each request */
    StoreRef requests;
    struct robust_list sonde_link;
    uint32_t sonde_tid;    /* a robust futex, whose id the kernel clears if sonde dies */
    bool has_unnamed_code; /* some process got no answer about its map */
    bool has_lifted_limit; /* some process set a limit on its memory */
    uint64_t tool[TOOL_HEADER_WORDS] __attribute__((aligned(64)));
    uint64_t agents[TOOL_HEADER_WORDS]; /* of the programs that are diverted, and count by themselves */
} StoreHeader;

#define STORE_HEADER ((StoreHeader *)STORE_ADDR)

/* Moves a mark past whole pages, and returns where they start. Many are aligned so that they can be huge ones. */
static inline uint64_t pages_take(uint64_t *used_bytes, uint64_t bytes)
{
    uint64_t mask = (bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : KERNEL_PAGE_BYTES) - 1;
    uint64_t used = __atomic_load_n(used_bytes, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(used_bytes, &used, ((used + mask) & ~mask) + ((bytes + mask) & ~mask), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return (used + mask) & ~mask;
}

/* NULL once the store is full. Whole pages, so that two threads never count in one cache line. */
static inline void *store_take_pages(uint64_t bytes)
{
    uint64_t start = pages_take(&STORE_HEADER->used_bytes, bytes);
    return start + bytes <= STORE_BYTES ? (void *)(STORE_ADDR + start) : NULL;
}

/* A function's body, or its cold part. Addresses are the module's own. */
typedef struct {
    uint64_t start_addr;
    uint64_t entry_addr;
    uint32_t bytes;
    uint32_t function_bytes; /* of both parts */
    uint32_t function;       /* its index in the module */
    bool is_plt;
} CodePiece;

typedef struct {
    uint32_t module; /* from 1 */
    uint32_t count;
    CodePiece pieces[]; /* by address */
} PieceTable;

enum {
    GENERATED_CODE = 0,         /* in place of a module */
    UNBOUNDED_CODE = INT32_MAX, /* in place of a function */
};

typedef enum {
    REQUEST_MAPPING, /* what is at `addr`? */
    REQUEST_EXEC,    /* follow this thread into its next program */
    REQUEST_SPAWN,   /* follow the child that this untranslated thread is about to start */
    REQUEST_LET_GO,  /* either is over, or has failed */
    REQUEST_TOOL,    /* what should the tool know of `function` in `module`? */
    REQUEST_STOP,    /* the process is about to kill itself */
} RequestKind;

typedef enum {
    STOP_UNKNOWN_INSTRUCTION,
    STOP_UNSUPPORTED_INSTRUCTION,
    STOP_UNREADABLE_CODE,
    STOP_TRAP_FLAG,
    STOP_MAPS_OVER_TRANSLATOR,
    STOP_NO_MEMORY,
    STOP_CACHE_FULL,
    STOP_OWN_FAULT,
    STOP_REASON_COUNT,
} StopReason;

typedef struct {
    uint64_t start_addr;
    uint64_t end_addr;
    uint64_t bias;
    StoreRef pieces; /* none for generated code */
    bool is_executable;
    bool is_volatile; /* its bytes can change without a system call that names them */
} CodeMapping;

enum {
    REQUEST_TEXT_BYTES = 256
};

/* A thread's question to sonde, for whose answer it waits. */
typedef struct {
    StoreRef next;
    uint32_t is_answered; /* a futex */
    RequestKind kind;
    int32_t tid;          /* in its own PID namespace */
    uint64_t ticket_addr; /* where its private memory points to this request, which no other process's does */

    uint64_t addr;
    CodeMapping mapping;
    uint32_t module, function;
    StoreRef answer;
    uint64_t signal_mask; /* that the new program starts with */
    bool is_privileged;
    bool is_followed;
    StopReason reason;
    uint32_t text_bytes;
    uint8_t text[REQUEST_TEXT_BYTES]; /* the program's path, or the instruction */
} Request;

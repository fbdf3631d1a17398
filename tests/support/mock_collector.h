/* A collector on loopback that misbehaves on cue. It speaks HTTP by hand, so its counts of bytes are its own. It serves
 * each connection from a thread: hold the lock to touch the fields while a sender runs. */
#pragma once

#include "fleet/wire.h"

/* Besides a status, what can be done to a POST. */
enum {
    MOCK_STALL = 1,
    MOCK_RESET,
    MOCK_STORE_AND_RESET
};

typedef struct {
    GMutex lock;
    char *url;

    GQueue script; /* what to do with the coming POSTs */
    int usual;     /* and with those after them; 0 is to behave */
    int retry_after_s;
    GArray *held; /* HeldPhase */

    GPtrArray *batches;       /* Batch: each device and sequence once */
    Digest *rows;             /* all their modules, functions and frames */
    GHashTable *dictionaries; /* GByteArray, by stream */
    GArray *post_times_ns;
    GString *requests; /* P for a POST; G for a GET, or g if the list was unchanged */
    char *last_head;
    uint64_t bytes_in, bytes_out, frames_received;

    int listener;
    GThread *thread;
} Mock;

Mock *mock_new(void);
void mock_free(Mock *mock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mock, mock_free)

void mock_set_usual(Mock *mock, int usual);
guint mock_posts(Mock *mock);

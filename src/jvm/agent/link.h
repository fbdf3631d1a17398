/* The agent's tie to the sonde that holds its counts: the one that launched the JVM, or one that the agent starts. */
#pragma once

typedef enum {
    LINK_OPEN,    /* the store is mapped */
    LINK_ABSENT,  /* the sonde that was named has gone */
    LINK_REFUSED, /* the user has been told why */
} LinkResult;

LinkResult link_open(const char *options);

/* Waits until a sonde that the agent started has saved the profile. */
void link_close(void);

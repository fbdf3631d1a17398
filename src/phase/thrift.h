/* Keeps sonde small over a long stay, by giving back memory that it can fill again. Use it from one thread. */
#pragma once

#include "phase/namer.h"

typedef struct {
    ModuleCache *modules;
    Namer *namer;
    uint64_t tidied_kilobytes; /* that were resident after the last time */
} Thrift;

/* Does little unless sonde has taken much. */
void thrift_tidy(Thrift *thrift);

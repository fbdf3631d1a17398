/* Comes first in each of the agent's files. The agent runs on the JVM's glibc, which may be much older than the one
 * that it was built with, and a JVM that can't load an agent ends. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#define USE_FIRST_VERSION(function) __asm__(".symver " #function ", " #function "@GLIBC_2.2.5")

USE_FIRST_VERSION(memcpy);
USE_FIRST_VERSION(posix_spawn);

/* These were in libdl and libpthread, which every JVM loads. A version would tie them to libc, where they are now.
 * Without one the linker can't find them, so they are weak. */
#define PRAGMA(text) _Pragma(#text)
#define USE_ANY_VERSION(function) PRAGMA(weak function) __asm__(".symver " #function ", " #function "@")

USE_ANY_VERSION(dladdr);
USE_ANY_VERSION(dlsym);
USE_ANY_VERSION(pthread_key_create);
USE_ANY_VERSION(pthread_setspecific);

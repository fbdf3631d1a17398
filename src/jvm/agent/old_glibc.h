/* Comes first in each of the agent's files. The agent runs on the JVM's glibc, which may be much older than the one
 * that it was built with, and a JVM that can't load an agent ends. So it asks for the first version of each function
 * that has a later one. Those that were once in libdl and libpthread are found there, since every JVM loads both. */
#pragma once

#define USE_FIRST_VERSION(function) __asm__(".symver " #function ", " #function "@GLIBC_2.2.5")

USE_FIRST_VERSION(dladdr);
USE_FIRST_VERSION(dlsym);
USE_FIRST_VERSION(memcpy);
USE_FIRST_VERSION(posix_spawn);
USE_FIRST_VERSION(pthread_key_create);
USE_FIRST_VERSION(pthread_setspecific);

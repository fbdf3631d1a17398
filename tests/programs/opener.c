/* A library with a search path of its own, and thread-local data that the loader sets up at its first use. */
#include <dlfcn.h>
#include <stddef.h>

static __thread void *last_opened;

void *opener_open(const char *name)
{
    last_opened = name ? dlopen(name, RTLD_NOW) : last_opened;
    return last_opened;
}

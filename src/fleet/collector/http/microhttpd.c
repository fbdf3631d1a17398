#include "fleet/collector/http/microhttpd.h"

#include <dlfcn.h>

Microhttpd mhd;

#define FIND(name) &&(mhd.name = dlsym(library, "MHD_" #name))

bool microhttpd_load(GError **error)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
    return (library EACH_MHD_FUNCTION(FIND)) ||
           fail(error, SONDE_ERROR_FAILED, "a collector needs libmicrohttpd; install libmicrohttpd12 (%s)", dlerror());
}

#include "fleet/curl_library.h"

#include <dlfcn.h>

static CurlLibrary library;

/* Returns why it failed, or NULL. Debian names the library after its TLS, and others don't. */
static void *load(G_GNUC_UNUSED void *unused)
{
    void *handle = dlopen("libcurl-gnutls.so.4", RTLD_LAZY) ?: dlopen("libcurl.so.4", RTLD_LAZY);
    bool is_whole = handle != NULL;
#define FIND(name) is_whole = is_whole && (library.name = dlsym(handle, "curl_" #name));
    EACH_CURL_FUNCTION(FIND)
    if (!is_whole)
        return g_strdup(dlerror());
    CURLcode code = library.global_init(CURL_GLOBAL_DEFAULT);
    return code ? g_strdup(library.easy_strerror(code)) : NULL;
}

const CurlLibrary *curl_library(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const char *cause = g_once(&once, load, NULL);
    if (!cause)
        return &library;
    fail(error, SONDE_ERROR_FAILED, "cannot load libcurl 7.68 or later (%s); on Debian, install libcurl3-gnutls",
         cause);
    return NULL;
}

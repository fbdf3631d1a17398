/* libcurl, loaded on demand: it brings some thirty libraries, which would slow the start of every command. */
#pragma once

#include "base/error.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define CURL_FUNCTIONS(X)                                                                                              \
    X(global_init)                                                                                                     \
    X(free)                                                                                                            \
    X(easy_init)                                                                                                       \
    X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(multi_init) X(multi_cleanup) X(multi_add_handle) \
        X(multi_remove_handle) X(multi_perform) X(multi_poll) X(multi_wakeup) X(multi_info_read) X(slist_append)       \
            X(slist_free_all) X(url) X(url_cleanup) X(url_set) X(url_get)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declared name
#define DECLARE(name) __typeof__(curl_##name) *name;
    CURL_FUNCTIONS(DECLARE)
#undef DECLARE
} CurlLibrary;

/* Any thread may call it. The library stays loaded. */
const CurlLibrary *curl_library(GError **error);

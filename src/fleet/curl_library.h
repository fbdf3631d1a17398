/* libcurl, loaded on demand: it brings some thirty libraries, which would slow the start of every command. */
#pragma once

#include "base/error.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define EACH_CURL_FUNCTION(DO)                                                                                         \
    DO(global_init)                                                                                                    \
    DO(free)                                                                                                           \
    DO(easy_init)                                                                                                      \
    DO(easy_cleanup)                                                                                                   \
    DO(easy_setopt)                                                                                                    \
    DO(easy_getinfo)                                                                                                   \
    DO(easy_strerror)                                                                                                  \
    DO(multi_init)                                                                                                     \
    DO(multi_cleanup)                                                                                                  \
    DO(multi_add_handle)                                                                                               \
    DO(multi_remove_handle)                                                                                            \
    DO(multi_perform)                                                                                                  \
    DO(multi_poll)                                                                                                     \
    DO(multi_wakeup)                                                                                                   \
    DO(multi_info_read)                                                                                                \
    DO(slist_append)                                                                                                   \
    DO(slist_free_all)                                                                                                 \
    DO(url)                                                                                                            \
    DO(url_cleanup)                                                                                                    \
    DO(url_set)                                                                                                        \
    DO(url_get)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declared name
#define DECLARE(name) __typeof__(curl_##name) *name;
    EACH_CURL_FUNCTION(DECLARE)
#undef DECLARE
} CurlLibrary;

/* Any thread may call it. The library stays loaded. */
const CurlLibrary *curl_library(GError **error);

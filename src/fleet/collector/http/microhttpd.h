/* libmicrohttpd, loaded when a server starts, so that other commands don't wait for it. Private to this folder. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

#define EACH_MHD_FUNCTION(DO)                                                                                          \
    DO(start_daemon)                                                                                                   \
    DO(stop_daemon)                                                                                                    \
    DO(get_connection_info)                                                                                            \
    DO(get_connection_values)                                                                                          \
    DO(lookup_connection_value)                                                                                        \
    DO(suspend_connection)                                                                                             \
    DO(resume_connection)                                                                                              \
    DO(create_response_from_buffer)                                                                                    \
    DO(add_response_header)                                                                                            \
    DO(queue_response)                                                                                                 \
    DO(destroy_response)

#define MHD_FIELD(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses): a declared name */
typedef struct {
    EACH_MHD_FUNCTION(MHD_FIELD)
} Microhttpd;

extern Microhttpd mhd;

bool microhttpd_load(GError **error);

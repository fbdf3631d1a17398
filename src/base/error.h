/* Sonde's error domain. A message is one line that names the cause and, where there is one, the fix. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SONDE_ERROR sonde_error_quark()

typedef enum {
    SONDE_ERROR_FAILED,         /* the system refused something */
    SONDE_ERROR_USAGE,          /* the user's input makes no sense */
    SONDE_ERROR_FORMAT,         /* a file is damaged, foreign or too new */
    SONDE_ERROR_NOT_FOUND,      /* no such command */
    SONDE_ERROR_NOT_EXECUTABLE, /* a command that exists but cannot be run */
    SONDE_ERROR_DECLINED,       /* not shown to be safe, so not done */
    SONDE_ERROR_BUSY,           /* not now; the same request may work later */
    SONDE_ERROR_GONE,           /* the process or thread has ended */
} SondeError;

GQuark sonde_error_quark(void);

/* Sets the error and returns false, so that a failure is one statement. */
bool fail(GError **error, SondeError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a failed system call: the message ends with errno's text. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool error_is(const GError *error, SondeError code)
{
    return g_error_matches(error, SONDE_ERROR, (int)code);
}

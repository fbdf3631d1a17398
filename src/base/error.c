#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(sonde_error, sonde_error)

bool fail(GError **error, SondeError code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SONDE_ERROR, (int)code, format, args));
    va_end(args);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return fail(error, cause == ESRCH ? SONDE_ERROR_GONE : SONDE_ERROR_FAILED, "%s: %s", what, g_strerror(cause));
}

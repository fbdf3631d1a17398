#include "cli/token.h"

bool token_read(const char *path, const char *variable, char **token, GError **error)
{
    if (path && !g_file_get_contents(path, token, NULL, error))
        return false;
    if (!path && g_getenv(variable) && *g_getenv(variable))
        *token = g_strdup(g_getenv(variable));
    if (*token)
        g_strstrip(*token);
    return true;
}

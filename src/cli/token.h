/* A token comes from a file or from the environment, since anybody can read a command line. */
#pragma once

#include "base/error.h"

#define SEND_TOKEN_VARIABLE "SONDE_SEND_TOKEN"

/* `path` may be NULL. The token stays NULL if neither has one; otherwise the caller frees it. */
bool token_read(const char *path, const char *variable, char **token, GError **error);

/* Finds a command's file, and tells whether it can be run and measured, before anything is started. */
#pragma once

#include "base/error.h"

/* Searches PATH as a shell does. Errors are SONDE_ERROR_NOT_FOUND and SONDE_ERROR_NOT_EXECUTABLE where a shell would
 * give 127 and 126. */
char *program_find(const char *command, GError **error);

/* Fails for an ELF file that is no 64-bit program for this CPU. Scripts and unreadable files are left to the kernel. */
bool program_check_format(const char *path, GError **error);

/* Whether executing the file raises privileges, which the kernel withholds from a traced process. */
bool program_is_privileged(const char *path);

/* Whether it names the shared library, as "libc.so.6", among those that it needs. */
bool program_needs_library(const char *path, const char *library);

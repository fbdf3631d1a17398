/* Stands in for fleet/http_client.c in a program that links it, and answers every request with 200. */
#pragma once

#include <stddef.h>

/* Each body comes after a byte for its length. Past the end they are empty. It borrows the script. */
void scripted_client_load(const void *script, size_t size);

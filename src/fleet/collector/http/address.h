/* Where a collector listens. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>
#include <stdint.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

/* "127.0.0.1:7447", "[::1]:7447", "localhost:7447", an address alone, or a port alone, which is on loopback. */
bool address_parse(const char *text, uint16_t default_port, Address *address, GError **error);
bool address_is_loopback(const Address *address);
char *address_text(const Address *address);

/* Returns the socket, or -1. A port of 0 becomes the one that the kernel chose. */
int address_listen(Address *address, GError **error);

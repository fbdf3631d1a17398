/* Ports on 127.0.0.1, for the servers that tests start. */
#pragma once

#include "support/suite.h"

int find_free_port(void);

/* Takes a pointer to the port, to suit run_await(). */
bool is_listening(const void *port);

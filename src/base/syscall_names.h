/* The names of system calls, from the headers of the system that sonde was built on. */
#pragma once

/* NULL for a number that they lack. */
const char *syscall_name(unsigned number);

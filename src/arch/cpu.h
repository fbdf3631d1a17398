/* The constants of the CPU that sonde is built for. The other headers of this folder declare what each CPU's folder
 * defines. Code that stops, patches or translates a program includes those of x86_64/, and is built only there. */
#pragma once

#ifdef __aarch64__
#include "arch/aarch64/facts.h"
#else
#include "arch/x86_64/facts.h"
#endif

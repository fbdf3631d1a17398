/* Puts a file's bytes in the program, from `symbol` up to `symbol`_end. The build must make the object depend on it. */
#pragma once

#include <stdint.h>

#define EMBED(symbol, path)                                                                                            \
    __asm__(".pushsection .rodata\n.balign 16\n" #symbol ": .incbin \"" path "\"\n" #symbol "_end:\n.popsection");     \
    extern const uint8_t symbol[] __attribute__((visibility("hidden")));                                               \
    extern const uint8_t symbol##_end[] __attribute__((visibility("hidden")))

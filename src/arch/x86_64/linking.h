/* What it takes to put the translator's runtime together, and whether this machine can run it. */
#pragma once

#include <elf.h>
#include <stdbool.h>

/* The file of the Zydis that sonde itself runs with. */
const char *decoder_library_path(void);

/* Whether it stores a word: a symbol's address or the object's own, plus the addend. */
static inline bool relocation_is_plain_address(unsigned type)
{
    return type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT || type == R_X86_64_RELATIVE;
}

/* NULL, or what the machine lacks. */
const char *translator_lacks(void);
/* The same for a tool that keeps a trace. */
const char *tracing_lacks(void);

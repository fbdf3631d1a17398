#include "arch/x86_64/linking.h"

#include <Zydis/Decoder.h>
#include <asm/hwcap2.h>
#include <dlfcn.h>
#include <sys/auxv.h>

const char *decoder_library_path(void)
{
    Dl_info found = {.dli_fname = "libZydis.so"};
    dladdr((const void *)ZydisDecoderInit, &found);
    return found.dli_fname;
}

/* Every CPU with those instructions also has crc32, lahf and xsave. */
const char *translator_lacks(void)
{
    return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE ? NULL : "the FSGSBASE instructions, which need Linux 5.9";
}

const char *tracing_lacks(void)
{
    return __builtin_cpu_supports("bmi2") ? NULL : "the BMI2 instructions, which CPUs have had since 2013";
}

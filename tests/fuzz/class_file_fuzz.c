/* libFuzzer's entry point. `make fuzz` builds and runs it. */
#include "class_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    check_class(bytes, size);
    return 0;
}

/* Vector ASC, after its first line. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_trace("base hex\n", data, size);
    return 0;
}

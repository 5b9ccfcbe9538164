/* Vector BLF, after its signature. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_trace("LOGG", data, size);
    return 0;
}

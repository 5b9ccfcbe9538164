/* PEAK TRC, after its first line. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_trace(";$FILEVERSION=1.0\n", data, size);
    return 0;
}

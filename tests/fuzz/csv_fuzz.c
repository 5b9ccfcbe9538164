/* python-can's CSV, after its heading. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_trace("timestamp,arbitration_id,extended,remote,error,dlc,data\n", data, size);
    return 0;
}

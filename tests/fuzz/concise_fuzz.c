/* A concise DCF either is refused in words, or encodes to the same bytes again. */
#include <string.h>

#include <weft/alloc.h>
#include <weft/concise.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_error error = {""};
    struct weft_write *writes;
    size_t count;
    if (weft_concise_decode(data, size, &writes, &count, &error) < 0) {
        fuzz_check_text(error.message);
        return 0;
    }
    uint8_t *again;
    size_t again_size;
    CHECK(weft_concise_encode(writes, count, &again, &again_size) == 0);
    CHECK(size == 0 || (again_size == size && memcmp(again, data, size) == 0));
    weft_free(again);
    weft_free(writes);
    return 0;
}

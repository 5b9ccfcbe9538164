/* Time is a signed 64-bit count of nanoseconds on CLOCK_MONOTONIC. */
#ifndef WEFT_CLOCK_H
#define WEFT_CLOCK_H

#include <stdint.h>

#include <weft/api.h>

WEFT_BEGIN_DECLS

#define WEFT_US INT64_C(1000)
#define WEFT_MS INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)
#define WEFT_NEVER INT64_MAX

/* Any thread. */
WEFT_API int64_t weft_now_ns(void);

WEFT_END_DECLS

#endif

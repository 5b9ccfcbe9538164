/* What futures need from fibers. */
#ifndef WEFT_EXEC_FIBER_H
#define WEFT_EXEC_FIBER_H

#include <stdint.h>

#include <weft/future.h>

/* Suspends the calling fiber until `future`, if not NULL, is complete, or until `deadline_ns`. */
void weft__fiber_suspend(struct weft_future *future, int64_t deadline_ns);

#endif

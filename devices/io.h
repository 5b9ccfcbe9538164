/* For devices that must never go deaf. */
#ifndef WEFT_DEVICES_IO_H
#define WEFT_DEVICES_IO_H

#include <weft/io.h>

/* Like weft_io_open(), but armed from the start, for a descriptor that cannot be ready yet. */
int weft__io_open_armed(struct weft_strand *strand, const struct weft_io_options *options,
                        unsigned events, struct weft_io **out, struct weft_error *error);

/*
 * Like weft_io_want(), and returns whether the watch is armed. If the kernel refuses, this logs it
 * and asks for another callback, so the device is polled until it can be watched. On strand.
 */
bool weft__io_insist(struct weft_io *io, unsigned events, const char *what);

#endif

/* What wakers need of a strand beyond its public face. */
#ifndef WEFT_EXEC_STRAND_H
#define WEFT_EXEC_STRAND_H

#include <weft/strand.h>

/*
 * From a watch's callback: posts `task`, unless it is NULL, and lets the strand overtake other
 * queued tasks until it has run all that it holds now.
 */
void weft__strand_hurry(struct weft_strand *strand, struct weft_task *task);

#endif

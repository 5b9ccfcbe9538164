/* Any number of deadlines on one timer. */
#ifndef WEFT_TIMER_QUEUE_H
#define WEFT_TIMER_QUEUE_H

#include <weft/deadline.h>
#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_timer_queue;

/* Fails as weft_timer_open() does. Any thread. */
WEFT_API int weft_timer_queue_open(struct weft_strand *strand, struct weft_timer_queue **queue,
                                   struct weft_error *error);

/* Cancels the deadlines that are still set, which must not have been freed. Enters. */
WEFT_API void weft_timer_queue_close(struct weft_timer_queue *queue);

/*
 * Sets or moves a deadline, whose `on_expire` then runs on the strand; WEFT_NEVER cancels it. It
 * never allocates, and makes a system call only for a new earliest time. A shutdown cancels
 * every deadline, and from then on this gives -ECANCELED. Enters.
 */
WEFT_API int weft_timer_queue_set(struct weft_timer_queue *queue, struct weft_deadline *deadline,
                                  int64_t due_ns);

WEFT_END_DECLS

#endif

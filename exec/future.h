/* How chains, combinations and fibers learn a future's result. */
#ifndef WEFT_EXEC_FUTURE_H
#define WEFT_EXEC_FUTURE_H

#include <stdbool.h>

#include <urcu/list.h>

#include <weft/future.h>

struct future_result {
    int status;
    void *value;
    bool cancelled; /* By weft_future_cancel() itself, rather than by an input's status. */
};

struct future_listener {
    /*
     * Called once, on any thread, with no lock held. It must not block or run the application's
     * code, and the future may be gone. One that is dropped while pending reports -ECANCELED.
     */
    void (*notify)(struct future_listener *listener);
    struct future_result result;
    struct cds_list_head link;
};

/* If the future is complete, the listener may be notified before this returns. */
void weft__future_listen(struct weft_future *future, struct future_listener *listener);

/* Returns false if it is too late: the listener has been notified, or is about to be. */
bool weft__future_unlisten(struct weft_future *future, struct future_listener *listener);

#endif

/* A second receiver of a master's events, which may come and go while the master runs. */
#ifndef WEFT_CANOPEN_MASTER_LISTENER_H
#define WEFT_CANOPEN_MASTER_LISTENER_H

#include <weft/master.h>

struct listener {
    void (*on_event)(void *arg, const struct weft_event *event); /* NULL: nobody listens. */
    void *arg;
};

/* The listener that it replaces is not called after this. Enters. */
void weft__master_listen(struct weft_master *master, struct listener listener);

#endif

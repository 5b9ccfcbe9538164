/* What `weft run` tells systemd: that it is ready, how it is, that it is alive, and that it ends.
 */
#ifndef WEFT_CANOPEN_COMMAND_RUN_NOTIFY_H
#define WEFT_CANOPEN_COMMAND_RUN_NOTIFY_H

#include "snapshot.h"

struct notifier {
    bool is_wanted; /* Somebody listens. */
    bool is_ready;
    int64_t watchdog_ns; /* 0 without a watchdog. */
    struct weft_error status;
};

void notifier_init(struct notifier *notifier);

/*
 * Feeds the watchdog, so `snapshot` must be new: taking it has needed an answer from every bus.
 * Returns how soon the next is due.
 */
int64_t notifier_update(struct notifier *notifier, const struct weft_config *config,
                        const struct snapshot *snapshot);

void notifier_stop(const struct notifier *notifier);

#endif

/* The steps of a node's state machine, for the slave*.c files that take its events. */
#ifndef WEFT_CANOPEN_MASTER_SLAVE_STEPS_H
#define WEFT_CANOPEN_MASTER_SLAVE_STEPS_H

#include "canopen/master/slave.h"

#define COMMAND_NS (COMMAND_TIMEOUT_MS * WEFT_MS)
#define RETRY_NS WEFT_SECOND

/* slave.c, which says what each does. */
void weft__slave_enter(struct slave *slave, enum slave_state state, int64_t duration_ns);
void weft__slave_publish(struct slave *slave);
void weft__slave_set_timer(struct slave *slave, struct weft_deadline *timer, int64_t duration_ns);
void weft__slave_accept(struct slave *slave);
void weft__slave_search(struct slave *slave);
void weft__slave_heal(struct slave *slave);
void weft__slave_hold_back(struct slave *slave);
void weft__slave_disobeyed(struct slave *slave);
void weft__slave_count_as_lost(struct slave *slave);
void weft__slave_forget_failures(struct slave *slave);

/* slave_proof.c: whether a node that `runs` may have outputs. If not yet, it publishes when. */
bool weft__slave_is_proven(struct slave *slave, bool runs);

/* slave_reports.c: the callback of the node's monitor. */
void weft__slave_news(struct monitor *monitor, enum monitor_news news);

#endif

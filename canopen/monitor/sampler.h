/* The thread that keeps a model up to date. It alone enters the buses' strands. */
#ifndef WEFT_CANOPEN_MONITOR_SAMPLER_H
#define WEFT_CANOPEN_MONITOR_SAMPLER_H

#include "model.h"

struct sampler;

/* The model has its first sample when this returns. Blocks. */
int weft__sampler_open(struct weft_network *network, struct sampler **sampler,
                       struct weft_error *error);
void weft__sampler_close(struct sampler *sampler);

/* Any thread. */
void weft__sampler_note(struct sampler *sampler, const struct weft_event *event);

/* It lasts as long as the sampler. */
struct model *weft__sampler_model(struct sampler *sampler);

/* Ends the calling thread's real-time priority, which it may have from the one that made it. */
void weft__give_way(void);

#endif

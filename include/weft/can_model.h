/*
 * A model makes a virtual bus behave like a real one, for tests: frames take time, the lowest
 * identifier wins, and chosen frames are lost, late or damaged. It acts between channels, so nodes
 * that share one channel still hear each other directly. A channel sends in order, from a
 * controller of eight slots, unless it has `many_senders`.
 */
#ifndef WEFT_CAN_MODEL_H
#define WEFT_CAN_MODEL_H

#include <stdint.h>

#include <weft/can.h>

WEFT_BEGIN_DECLS

struct weft_can_model;

enum { WEFT_CAN_PASS = 0, WEFT_CAN_DROP = -1 };

struct weft_can_model_options {
    const char *address; /* virtual:NAME. Its channels may be opened before or after. */
    uint32_t bit_rate;   /* A frame takes its bits, with the stuff bits. 0: it takes no time. */
    /*
     * Optional. Sees each frame once it has crossed the bus, and may change it. Returns
     * WEFT_CAN_PASS, WEFT_CAN_DROP, or by how many nanoseconds to delay it while others go past.
     * The sender's confirmation is not affected.
     */
    int64_t (*on_frame)(void *arg, struct weft_frame *frame);
    void *arg;
};

/* Gives -EINVAL if the bus is not virtual, and -EEXIST if it has a model. Enters. */
WEFT_API int weft_can_model_open(struct weft_strand *strand,
                                 const struct weft_can_model_options *options,
                                 struct weft_can_model **model, struct weft_error *error);

/* Frames that it still holds arrive at once. Enters. */
WEFT_API void weft_can_model_close(struct weft_can_model *model);

/* How many bits a frame takes on a modelled bus, with its stuff bits. Any thread. */
WEFT_API unsigned weft_can_model_bits(const struct weft_frame *frame);

WEFT_END_DECLS

#endif

/*
 * A control thread's view of one bus's process image: a snapshot of the inputs, and outputs that go
 * out together. It takes no lock and never stalls the shard. A view is used by one thread at a
 * time, which may be any; each output is set through one view only.
 */
#ifndef WEFT_VIEW_H
#define WEFT_VIEW_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/master.h>

WEFT_BEGIN_DECLS

struct weft_view;

/* Where a mapped object lies in the image. It holds for every view of the master. */
struct weft_var {
    uint64_t mask;
    uint64_t sign; /* The sign bit, or 0. */
    uint16_t slot;
    uint8_t shift;
    uint8_t node;
    enum weft_type type;
};

/* Enters. */
WEFT_API int weft_view_open(struct weft_master *master, struct weft_view **view,
                            struct weft_error *error);

/* Its last commit still goes out once; then its outputs stop. Enters. */
WEFT_API void weft_view_close(struct weft_view *view);

/* Finds an object ("6041:00" or a name) in the node's TPDOs, or in its RPDOs. Enters. */
WEFT_API int weft_view_input(struct weft_view *view, uint8_t node_id, const char *object,
                             struct weft_var *input, struct weft_error *error);
WEFT_API int weft_view_output(struct weft_view *view, uint8_t node_id, const char *object,
                              struct weft_var *output, struct weft_error *error);

/* Takes a snapshot of the latest inputs. */
WEFT_API void weft_view_read(struct weft_view *view);

/*
 * Waits for the next cycle and takes its snapshot. Returns how many cycles were missed, -ETIMEDOUT,
 * or -EDEADLK on a loop thread. From then on the thread must come back within `output_timeout`.
 */
WEFT_API int weft_view_wait(struct weft_view *view, uint32_t timeout_ms);

/* An input in the snapshot; 0 if it never arrived. */
WEFT_API int64_t weft_view_get(const struct weft_view *view, const struct weft_var *input);

/* Whether the node is booted and operational in the snapshot. */
WEFT_API bool weft_view_alive(const struct weft_view *view, uint8_t node_id);

/* Stages an output. -ERANGE if it does not fit, and the staged value stays. */
WEFT_API int weft_view_set(struct weft_view *view, const struct weft_var *output, int64_t value);

/* Hands the staged outputs over: event-driven PDOs go out now, synchronous ones at each due SYNC.
 */
WEFT_API void weft_view_commit(struct weft_view *view);

/* Whether the node has booted again since this view last acknowledged it, so its outputs wait. */
WEFT_API bool weft_view_restarted(const struct weft_view *view, uint8_t node_id);

/* Releases this view's outputs for that boot, from the next commit on. */
WEFT_API void weft_view_acknowledge(struct weft_view *view, uint8_t node_id);

/* An input's value in a PDO that a driver was given. */
static inline int64_t weft_var_decode(const struct weft_var *input, uint64_t payload)
{
    return (int64_t)(((payload >> input->shift & input->mask) ^ input->sign) - input->sign);
}

WEFT_END_DECLS

#endif

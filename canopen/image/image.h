/*
 * The process image of one bus, as its master drives it. The image exchanges the nodes' PDOs,
 * produces SYNC and serves the views. All calls are for the core's strand.
 */
#ifndef WEFT_CANOPEN_IMAGE_IMAGE_H
#define WEFT_CANOPEN_IMAGE_IMAGE_H

#include <weft/event.h>
#include <weft/inspect.h>
#include <weft/plan.h>

struct image;
struct weft_cycle;
struct weft_timing;
struct weft_view;

struct image_owner {
    /* Must not call the application, which may close the image. The message ends with the call. */
    void (*on_event)(void *arg, const struct weft_event *event);
    void (*on_stall)(void *arg, bool stalled); /* A thread has stalled, or that is acknowledged. */
    void (*on_sync)(void *arg, uint8_t counter);
    void (*on_life)(void *arg, uint8_t node_id); /* See `tells_life`. */
    void (*on_stopped)(void *arg);               /* See weft__image_is_stopping(). */
    void *arg;
};

struct node_condition {
    unsigned epoch;  /* 0 at first. It changes with each boot that succeeds, which voids outputs. */
    bool heard;      /* Its PDOs can be taken to be as planned, so its TPDOs are received. */
    bool alive;      /* It is booted and operational, so its RPDOs are sent. */
    bool tells_life; /* Each TPDO is announced by `on_life` before it is stored. */
};

typedef void pdo_callback(void *arg, unsigned number, uint64_t payload);

/* Borrows `config`. NULL for lack of memory. */
struct image *weft__image_open(struct weft_core *core, const struct weft_master_config *config,
                               const struct image_owner *owner);

/* Closes the views and releases the nodes too. Legal from a callback. */
void weft__image_close(struct image *image);

/* The master's own. SYNC is sent unless it is stopped, and PDOs flow while it is operational. */
void weft__image_set_state(struct image *image, enum weft_nmt_state state);

/* A shutdown has begun, so a control thread that no longer comes back has not stalled. */
void weft__image_end_supervision(struct image *image);

/* The same, and it begins to stop and disable the axes. No commit reaches them any more. */
void weft__image_disable_axes(struct image *image);

/* Whether it is stopping the axes of a node, or of any. Those need SYNC and the heartbeat. */
bool weft__image_is_stopping(const struct image *image, uint8_t node_id);

/* Sends the last commits, with a SYNC if they need one. After that the image is silent. */
void weft__image_finish(struct image *image);

/* Lets views see at once what they would see when the frames at hand have been delivered. */
void weft__image_publish(struct image *image);

struct image_counts {
    uint64_t cycles, rx_pdos, tx_pdos, bad_pdos; /* As in weft_master_status. */
};

struct image_counts weft__image_counts(const struct image *image);

/* Any thread, as weft_view_open(). */
int weft__image_open_view(struct image *image, struct weft_view **view, struct weft_error *error);

/* Any thread, as weft_cycle_add(). */
int weft__image_join(struct image *image, struct weft_cycle *cycle, const char *name,
                     struct weft_error *error);

/*
 * Finishes, and lets go of the views. Any thread, and best not the strand: it waits for a control
 * thread that is within a commit or a read. weft__image_close() does it if nobody has.
 */
void weft__image_drop_views(struct image *image);

/* From the first call on, inputs are timed even if no view waits for them. */
void weft__image_timing(struct image *image, struct weft_timing *timing);

struct pdo_list {
    struct weft_pdo_status *pdos;
    size_t capacity;
    size_t count;
};

/* As weft_master_peek_timing() and weft_master_pdos(). */
void weft__image_peek_timing(const struct image *image, struct weft_timing *timing);
void weft__image_list_pdos(const struct image *image, struct pdo_list *list);

/* Whether the node has RPDOs that views can set. */
bool weft__image_has_outputs(const struct image *image, uint8_t node_id);

/* Whether an output that the configuration names, or that a view has looked up, has this `id`. */
bool weft__image_claims(const struct image *image, uint32_t id);

/* Gives a node's PDOs their slots; `plan` is borrowed until the release. -ENOSPC or -ENOMEM. */
int weft__image_assign(struct image *image, const struct weft_node_plan *plan,
                       struct weft_error *error);
void weft__image_release(struct image *image, uint8_t node_id);

void weft__image_set_node(struct image *image, uint8_t node_id, struct node_condition condition);

/* Voids what has been set for a node that is still waiting for its first start. */
void weft__image_forget_outputs(struct image *image, uint8_t node_id);

/* Empties a node's inputs, since what it sent before a boot says nothing of it afterwards. */
void weft__image_forget_inputs(struct image *image, uint8_t node_id);

/* When a node's last TPDO came, or 0 if none has since its boot. */
int64_t weft__image_last_input_ns(const struct image *image, uint8_t node_id);

/* The last SYNC that a running node has had a whole cycle to answer; 0 if it need not answer each.
 */
int64_t weft__image_input_due_ns(const struct image *image, uint8_t node_id);

/* The COB-ID that the node has for a PDO, from the next condition on. Bit 31: it is not used. */
void weft__image_set_cob_id(struct image *image, uint8_t node_id, const struct weft_pdo_plan *pdo,
                            uint32_t cob_id);

/* Has `on_pdo`, or nobody if NULL, called with each TPDO of that node, if it is assigned. */
void weft__image_bind(struct image *image, uint8_t node_id, pdo_callback *on_pdo, void *arg);

/* How long the RPDOs that were sent to a node may still be waiting for the bus. */
int64_t weft__image_linger_ns(const struct image *image, uint8_t node_id);

#endif

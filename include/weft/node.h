/* A CANopen device (CiA 301): values, and the services that its dictionary asks for. */
#ifndef WEFT_NODE_H
#define WEFT_NODE_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/dict.h>
#include <weft/nmt.h>
#include <weft/worker.h>

WEFT_BEGIN_DECLS

struct weft_node;

struct weft_node_options {
    struct weft_dict *dict; /* The node takes a reference. */
    uint8_t id;             /* 1 to 127, or WEFT_UNCONFIGURED to wait for LSS. */
    const char *store_path; /* The file behind objects 1010 and 1011. It needs `worker`. */
    struct weft_worker *worker;

    void (*on_state)(void *arg, struct weft_node *node, enum weft_nmt_state state);
    /* After the synchronous PDOs have been sent and applied. `counter` is 0 if there is none. */
    void (*on_sync)(void *arg, struct weft_node *node, uint8_t counter);
    void *arg;
};

/* The node stays silent until weft_node_start(). Enters. */
WEFT_API int weft_node_open(struct weft_core *core, const struct weft_node_options *options,
                            struct weft_node **node, struct weft_error *error);

/* Enters. */
WEFT_API void weft_node_close(struct weft_node *node);

/* Sends the boot-up message and joins the network, with the values it has now. Enters. */
WEFT_API int weft_node_start(struct weft_node *node);

/* Acts as if the master had sent this command. Enters. */
WEFT_API int weft_node_command(struct weft_node *node, enum weft_nmt_command command);

/* On strand. */
WEFT_API enum weft_nmt_state weft_node_state(const struct weft_node *node);
WEFT_API uint8_t weft_node_id(const struct weft_node *node);

/* Any thread. */
WEFT_API struct weft_dict *weft_node_dict(const struct weft_node *node);

/* Reports an error by EMCY, in the error register and in the history. Enters. */
WEFT_API int weft_node_raise(struct weft_node *node, const struct weft_emcy *emcy);

/* Withdraws the error with this code. Enters. */
WEFT_API int weft_node_clear(struct weft_node *node, uint16_t code);

WEFT_END_DECLS

#endif

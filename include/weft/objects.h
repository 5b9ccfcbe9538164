/*
 * A node's values, as its own application reads and writes them, and its callbacks for when the
 * network does. Entries are those of the node's dictionary; a function that returns a status gives
 * -ENOENT for NULL. Access rules bind the network only, and the application's own reads and writes
 * call no callback.
 */
#ifndef WEFT_OBJECTS_H
#define WEFT_OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/abort.h>
#include <weft/node.h>

WEFT_BEGIN_DECLS

/* The value of an integer entry. On strand. */
WEFT_API int64_t weft_node_get(const struct weft_node *node, const struct weft_entry *entry);

/* The value of a real or integer entry. On strand. */
WEFT_API double weft_node_get_real(const struct weft_node *node, const struct weft_entry *entry);

/* The bytes of any entry as they are on the wire, valid until it is next written. On strand. */
WEFT_API const void *weft_node_get_bytes(const struct weft_node *node,
                                         const struct weft_entry *entry, size_t *size);

/* The same three from anywhere. -EINVAL if the entry is no number. Enters. */
WEFT_API int weft_node_read(struct weft_node *node, const struct weft_entry *entry, int64_t *value);
WEFT_API int weft_node_read_real(struct weft_node *node, const struct weft_entry *entry,
                                 double *value);

/* Sets `*size`, and copies the bytes unless they exceed `capacity`: -EMSGSIZE. Enters. */
WEFT_API int weft_node_read_bytes(struct weft_node *node, const struct weft_entry *entry,
                                  void *data, size_t capacity, size_t *size);

/*
 * Sets a number; event-driven PDOs that map it go out if it changed. -ERANGE if it does not fit the
 * type or limits, -EINVAL if the entry is no number or a communication object refuses it. Enters.
 */
WEFT_API int weft_node_set(struct weft_node *node, const struct weft_entry *entry, int64_t value);
WEFT_API int weft_node_set_real(struct weft_node *node, const struct weft_entry *entry,
                                double value);

/* As weft_node_set(), but the change is no event to PDOs of type 254 and 255. Enters. */
WEFT_API int weft_node_set_quietly(struct weft_node *node, const struct weft_entry *entry,
                                   int64_t value);

/* As weft_node_set(), for any entry. Also -EMSGSIZE if its type has another size, -ENOMEM. Enters.
 */
WEFT_API int weft_node_set_bytes(struct weft_node *node, const struct weft_entry *entry,
                                 const void *data, size_t size);

/* What a callback returns when it will answer with weft_node_answer(). */
#define WEFT_LATER ((weft_abort)0xFFFFFFFFU)

enum {
    WEFT_EVERY_SUB = -1,
    WEFT_PIECE_SIZE = 4096, /* Of every piece of a stream but the last. */
};

/* An SDO read or write that the access rules and limits allow. `data` lasts for the callback. */
struct weft_object_call {
    struct weft_node *node;
    const struct weft_entry *entry;
    uint64_t ticket; /* Tells this call from all others of the node. */

    void *data; /* The value being written, or a piece of a stream. */
    size_t size;
    int64_t value; /* The value being written, if the entry is an integer. */

    /* Of a stream: */
    size_t offset; /* Where the piece belongs. 0 begins a transfer, and none comes twice. */
    size_t total;  /* The whole size, which no written piece passes; 0 if it is not known. */
    bool last;     /* In a write: all has arrived, and size and CRC are right. */
};

/* Returns 0, an abort code, or WEFT_LATER. */
typedef weft_abort weft_object_fn(void *arg, struct weft_object_call *call);

/* Every callback is optional and runs on the node's strand. */
struct weft_handler {
    /*
     * Before the value is sent: the time to set it. For a stream it fills `data`, which has room
     * for `size` bytes, and lowers `size` at the end; with the first piece it may set `total`.
     */
    weft_object_fn *on_read;
    /*
     * Before the value is taken, which happens only if the answer is 0. An NMT command that it
     * gives the node is carried out after the answer has been sent; several come to at most one
     * reset and then one change of state.
     */
    weft_object_fn *on_write;
    /* After an RPDO has written the entry. */
    void (*on_received)(void *arg, struct weft_node *node, const struct weft_entry *entry);
    /*
     * The transfer ended while this call, the latest, awaited its answer or in the middle of a
     * stream. It must not close or command the node.
     */
    void (*on_abort)(void *arg, const struct weft_object_call *call, weft_abort abort);
    void *arg;

    /* Strings and domains pass through `on_read` and `on_write` in pieces, and are not kept. */
    bool stream;
    /*
     * Object 1010 does not store the entry: for setpoints and commands that no RPDO maps. Given
     * before weft_node_start(), it also takes back a value that was stored earlier.
     */
    bool transient;
};

/*
 * Gives an entry, or with WEFT_EVERY_SUB all of an object, a copy of `handler` in place of what it
 * had; NULL means none. A transfer under way keeps the old one. -ENOENT, -ENOMEM. Enters.
 */
WEFT_API int weft_node_handle(struct weft_node *node, uint16_t index, int sub,
                              const struct weft_handler *handler);

/*
 * Answers a call, given a copy of it, with 0 or an abort code. For the read of a stream, first
 * point the copy's `data` and `size` to the piece. -ENOENT if the transfer has ended meanwhile,
 * -EMSGSIZE if the piece is too long. The node must still be open. Enters.
 */
WEFT_API int weft_node_answer(const struct weft_object_call *call, weft_abort abort);

WEFT_END_DECLS

#endif

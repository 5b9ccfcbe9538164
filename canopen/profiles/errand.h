/*
 * The objects of a drive that no PDO carries. The control thread sends an errand to the bus's
 * shard, which reads and writes them by SDO, and finds the results in a later cycle.
 */
#ifndef WEFT_CANOPEN_PROFILES_ERRAND_H
#define WEFT_CANOPEN_PROFILES_ERRAND_H

#include <stdatomic.h>

#include "canopen/master/number.h"

struct weft_view;

/* In the order in which they are transferred. */
enum item {
    ITEM_MODE,
    ITEM_MODE_DISPLAY,
    ITEM_SPEED,
    ITEM_ACCELERATION,
    ITEM_DECELERATION,
    ITEM_MODES,
    ITEM_RANGE_LOW,
    ITEM_RANGE_HIGH,
    ITEM_MAX_SPEED,
    ITEM_VELOCITY_UNIT,
    ITEM_WINDOW,
    ITEM_FOLLOWING_WINDOW,
    ITEM_CONNECTION_OPTION,
    ITEM_HOMING_METHOD,
    ITEM_TARGET_POSITION, /* These three are written for a mode that the drive has yet to leave. */
    ITEM_TARGET_VELOCITY,
    ITEM_TARGET_TORQUE,
    ITEM_ERROR_CODE, /* The node's last EMCY, if the drive has no code in 603F. */
    ITEMS,
};

#define ITEM(name) (1U << ITEM_##name)

enum { PROFILE_ITEMS = ITEM(SPEED) | ITEM(ACCELERATION) | ITEM(DECELERATION) };
enum { TARGET_ITEMS = ITEM(TARGET_POSITION) | ITEM(TARGET_VELOCITY) | ITEM(TARGET_TORQUE) };

struct errand {
    /* Fixed. */
    struct weft_view *view;
    uint8_t node_id;
    uint8_t channel;

    /* The shard's while `away`, and else the control thread's. */
    atomic_bool away;
    unsigned reads;
    unsigned writes;
    unsigned failed;  /* Those that the drive has refused, or that its EDS lacks. */
    weft_abort abort; /* Of a write among them. */
    uint32_t values[ITEMS];
    uint32_t own[ITEMS]; /* As last read, but from before any axis had changed them. */
    unsigned known;      /* Those of `own` that the drive has told. */

    /* The shard's. */
    struct weft_core *core;
    struct weft_task task;
    struct number_transfer transfer;
    unsigned item;
    unsigned repeated; /* Items that have had a second try. */
};

/* An item's object on an axis. */
struct weft_object weft__item_object(enum item item, unsigned channel);

/* For the control thread, while the errand is not away. False if the view has no bus. */
bool weft__errand_send(struct errand *errand);

#endif

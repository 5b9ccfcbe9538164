#include "canopen/profiles/errand.h"

#include "canopen/config/planner.h"
#include "canopen/image/state.h"
#include "canopen/master/loans.h"
#include "canopen/master/master.h"
#include "canopen/wire/drive.h"

/* The drive gets its own values of these back. */
enum { LENT_ITEMS = PROFILE_ITEMS | ITEM(CONNECTION_OPTION) };
/* In 6007. */
enum { CONNECTION_RUN_ON, CONNECTION_FAULT, CONNECTION_DISABLE, CONNECTION_QUICK_STOP };

struct weft_object weft__item_object(enum item item, unsigned channel)
{
    static const struct weft_object objects[ITEMS] = {
        [ITEM_MODE] = {WEFT_402_MODE, 0},
        [ITEM_MODE_DISPLAY] = {WEFT_402_MODE_DISPLAY, 0},
        [ITEM_SPEED] = {WEFT_402_PROFILE_VELOCITY, 0},
        [ITEM_ACCELERATION] = {WEFT_402_PROFILE_ACCELERATION, 0},
        [ITEM_DECELERATION] = {WEFT_402_PROFILE_DECELERATION, 0},
        [ITEM_MODES] = {WEFT_402_SUPPORTED_MODES, 0},
        [ITEM_RANGE_LOW] = {WEFT_402_POSITION_RANGE, 1},
        [ITEM_RANGE_HIGH] = {WEFT_402_POSITION_RANGE, 2},
        [ITEM_MAX_SPEED] = {WEFT_402_MAX_PROFILE_VELOCITY, 0},
        [ITEM_VELOCITY_UNIT] = {WEFT_402_VELOCITY_UNIT, 0},
        [ITEM_WINDOW] = {WEFT_402_POSITION_WINDOW, 0},
        [ITEM_FOLLOWING_WINDOW] = {WEFT_402_FOLLOWING_WINDOW, 0},
        [ITEM_CONNECTION_OPTION] = {WEFT_402_CONNECTION_OPTION, 0},
        [ITEM_HOMING_METHOD] = {WEFT_402_HOMING_METHOD, 0},
        [ITEM_TARGET_POSITION] = {WEFT_402_TARGET_POSITION, 0},
        [ITEM_TARGET_VELOCITY] = {WEFT_402_TARGET_VELOCITY, 0},
        [ITEM_TARGET_TORQUE] = {WEFT_402_TARGET_TORQUE, 0},
        [ITEM_ERROR_CODE] = {WEFT_402_ERROR_CODE, 0},
    };
    return (struct weft_object){weft__drive_index(objects[item].index, channel), objects[item].sub};
}

/* NULL once the node or its bus has gone. The view may be with another bus's shard by then. */
static struct slave *slave_of(struct errand *errand)
{
    struct image *image = weft__view_enter(errand->view);
    if (!image)
        return NULL;
    struct weft_master *master = image->core == errand->core ? image->owner.arg : NULL;
    weft__view_leave(errand->view);
    return master ? weft__assigned(master, errand->node_id) : NULL;
}

static const struct weft_entry *entry_of(const struct errand *errand, const struct slave *slave)
{
    struct weft_object object = weft__item_object(errand->item, errand->channel);
    return slave ? weft_dict_find(slave->plan->config->dict, object.index, object.sub) : NULL;
}

static bool submit(struct errand *errand, bool write)
{
    struct slave *slave = slave_of(errand);
    const struct weft_entry *entry = entry_of(errand, slave);
    struct weft_sdo *sdo;
    if (!entry || !entry->size || !weft__slave_is_booted(slave) ||
        weft_master_sdo(slave->master, slave->id, &sdo))
        return false;
    unsigned item = errand->item;
    if (write && (errand->known & LENT_ITEMS) >> item & 1 &&
        !weft__loans_note(slave, entry, errand->own[item], errand->values[item]))
        return false;
    return weft__number_submit(&errand->transfer, sdo, weft__item_object(item, errand->channel),
                               write ? entry->size : 0, errand->values[item]);
}

/* The errand keeps its cycle, and so its axis, from being freed until it is back. */
static void come_back(struct errand *errand)
{
    const struct slave *slave = slave_of(errand);
    if (slave && errand->reads & ITEM(ERROR_CODE) &&
        (errand->failed & ITEM(ERROR_CODE) || !errand->values[ITEM_ERROR_CODE])) {
        errand->values[ITEM_ERROR_CODE] = slave->emergencies.last.code;
        errand->failed &= ~ITEM(ERROR_CODE);
    }
    struct weft_cycle *cycle = errand->view->cycle;
    errand->away = false;
    weft__cycle_disown(cycle);
}

static void go_on(struct errand *errand)
{
    for (; errand->item < ITEMS; errand->item++) {
        unsigned bit = 1U << errand->item;
        if (!((errand->reads | errand->writes) & bit))
            continue;
        if (submit(errand, errand->writes & bit))
            return;
        errand->failed |= bit;
    }
    come_back(errand);
}

/*
 * A drive with 0 in 6007 runs on when the master dies, so it is given a quick stop there, or if it
 * refuses that a fault, or else to coast. Returns whether such a write has begun. The plan has
 * warned already if the file or the EDS rules it out.
 */
static bool set_connection_option(struct errand *errand, const struct slave *slave,
                                  const struct weft_entry *entry)
{
    const struct weft_node_config *node = slave->plan->config;
    bool writable = weft__plan_writable(node, entry->index, entry->sub);
    if (weft__plan_write(node, entry->index, entry->sub) || (!writable && !entry->initial.raw))
        return false;
    static const uint8_t after[] = {[CONNECTION_RUN_ON] = CONNECTION_QUICK_STOP,
                                    [CONNECTION_QUICK_STOP] = CONNECTION_FAULT,
                                    [CONNECTION_FAULT] = CONNECTION_DISABLE};
    uint32_t *option = &errand->values[ITEM_CONNECTION_OPTION];
    *option = after[*option];
    if (writable && *option && submit(errand, true))
        return true;
    weft__report(slave->master,
                 (struct weft_event){WEFT_EVENT_WARNING, .node_id = slave->id,
                                     .code = WEFT_CODE_UNSUPERVISED},
                 "%04X is 0, so the drive does not stop when it loses the master; set it under sdo",
                 entry->index);
    return false;
}

static void on_transfer(struct weft_sdo_request *request)
{
    struct errand *errand = request->arg;
    const struct slave *slave = slave_of(errand);
    const struct weft_entry *entry = entry_of(errand, slave);
    unsigned item = errand->item;
    if (request->status == -ETIMEDOUT && !(errand->repeated >> item & 1)) {
        errand->repeated |= 1U << item;
        go_on(errand);
        return;
    }
    if (!entry || request->status) {
        errand->failed |= 1U << item;
        errand->abort = errand->writes >> item & 1 ? request->abort : errand->abort;
    } else if (!request->write) {
        errand->values[item] = weft__number_value(&errand->transfer, entry->size);
        errand->own[item] = weft__loans_own(slave, entry, errand->values[item]);
        errand->known |= 1U << item;
    }
    bool runs_on = request->write ? request->status && request->status != -ECANCELED
                                  : !request->status && !errand->values[item];
    if (item == ITEM_CONNECTION_OPTION && entry && runs_on &&
        set_connection_option(errand, slave, entry))
        return;
    errand->item++;
    go_on(errand);
}

static void arrive(struct weft_task *task)
{
    go_on(WEFT_CONTAINER_OF(task, struct errand, task));
}

bool weft__errand_send(struct errand *errand)
{
    struct image *image = weft__view_enter(errand->view);
    if (!image)
        return false;
    errand->core = image->core;
    errand->item = errand->repeated = errand->failed = errand->abort = 0;
    errand->task.run = arrive;
    errand->transfer.request = (struct weft_sdo_request){.on_done = on_transfer, .arg = errand};
    errand->away = true;
    errand->view->cycle->owners++;
    weft__core_post(image->core, &errand->task);
    weft__view_leave(errand->view);
    return true;
}
